"""Why pods are stuck, and how a Job ended.

- `findings.diagnose(pods, now, grace)` finds the stuck pods. It is a pure function.
- `causes` groups the stuck pods by cause, and adds what queues, nodes and GPU faults explain.
- `events` adds what only Events record. Each call lists Events from the API server, so callers store the answer.
- `jobs.ending_of(job, pods)` says how a Job ended, and `unstarted` why a Job has not started.
"""
