"""Facts about GPU vendors. Each has a folder with a `vendor.py`, and one entry in `table.VENDORS`."""
