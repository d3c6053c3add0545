"""One module for each hook Job of the main chart."""
