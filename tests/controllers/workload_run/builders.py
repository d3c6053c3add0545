from gpusteward.runtime.kube.objects import condition_of, dig
from tests.support.objects import resource


def job_spec(pod=None, **fields):
    containers = [{"name": "main", "image": "example.invalid/train:1"}]
    return {"template": {"spec": {"restartPolicy": "Never", "containers": containers, **(pod or {})}}, **fields}


def workload_run(name="train", namespace="default", job=None, grace=0, **spec):
    spec = {"jobTemplate": {"spec": job or job_spec()}, "schedulingStallGraceSeconds": grace, **spec}
    return resource("WorkloadRun", name, spec, namespace=namespace)


def state(run, field="reason"):
    return dig(condition_of(run, "InProgress"), field)
