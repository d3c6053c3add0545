"""The remedies. Each has one file that defines a `Remedy` with its stages, and one entry in `table.REMEDIES`."""
