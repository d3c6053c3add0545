"""Why a workload's pods do not run, with one Cause for each cause. `why` and a WorkloadRun's status both tell these."""
