"""Keeps secrets out of what `diff`, `snapshot` and `doctor` print and write. `mask.Mask` is the entry point."""
