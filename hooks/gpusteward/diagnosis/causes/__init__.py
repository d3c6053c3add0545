"""Why a workload's pods do not run, as a list of causes. `gpusteward why` and a WorkloadRun's status show the list."""
