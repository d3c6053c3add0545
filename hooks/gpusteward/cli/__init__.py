"""The command line, and the entry points of the chart's hook Jobs."""
