"""The pre-delete hook and `gpusteward uninstall`. `procedure` runs the stages in order; most other modules decide one.

A stage keeps no progress. It is decided from a fresh read until nothing is left, so both can always be run again.
A warning in its decision says what it is waiting for.
"""
