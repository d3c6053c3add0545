"""Keeps secrets out of what `diff`, `snapshot` and `doctor` print and write. `mask.Mask` is the one way in."""
