"""All that knows a vendor. Each has a folder with a `vendor.py`, and one line in `table`."""
