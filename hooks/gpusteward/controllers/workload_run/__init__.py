"""WorkloadRun: runs one Job with a time limit, and says why it is stuck."""
