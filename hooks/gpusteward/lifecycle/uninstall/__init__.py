"""The pre-delete hook and `gpusteward uninstall`. `procedure` runs the stages in order; most other modules decide one.

A stage stores no progress. It is decided from a fresh read until nothing is left to do, so the hook and the command can
always be run again. A warning in a stage's decision says what the stage is waiting for.
"""
