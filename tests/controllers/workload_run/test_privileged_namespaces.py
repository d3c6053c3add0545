from datetime import UTC, datetime

import pytest

from gpusteward.controllers.workload_run.decide import decide_run
from gpusteward.runtime.engine.view import Snapshot
from gpusteward.runtime.kube.patches import merged
from gpusteward.runtime.settings import Settings
from tests.controllers.workload_run.builders import job_spec, workload_run


def container(part="containers", **fields):
    return job_spec({part: [{"name": "a", "image": "a", **fields}]})


def volume(**source):
    return job_spec({"volumes": [{"name": "a", **source}]})


BORROWING = [
    container(securityContext={"privileged": True}),
    container("initContainers", securityContext={"privileged": True}),
    container(securityContext={"capabilities": {"add": ["SYS_ADMIN"]}}),
    container(securityContext={"seccompProfile": {"type": "Unconfined"}}),
    container(ports=[{"containerPort": 1, "hostPort": 1}]),
    container(envFrom=[{"secretRef": {"name": "a"}}]),
    container(env=[{"name": "A", "valueFrom": {"secretKeyRef": {"name": "a", "key": "release"}}}]),
    volume(secret={"secretName": "a"}),
    volume(projected={"sources": [{"secret": {"name": "a"}}]}),
    volume(hostPath={"path": "/"}),
    volume(csi={"driver": "a", "nodePublishSecretRef": {"name": "a"}}),
    volume(persistentVolumeClaim={"claimName": "firmware"}),
    job_spec({"hostPID": True}),
    job_spec({"hostNetwork": True}),
    job_spec({"imagePullSecrets": [{"name": "ours"}]}),
    job_spec({"priorityClassName": "system-node-critical"}),
    job_spec({"resourceClaims": [{"name": "a", "resourceClaimTemplateName": "admin"}]}),
    merged(job_spec(), {"template": {"metadata": {"labels": {"gpusteward.dev/operand": "driver"}}}}),
]
HARMLESS = [
    container(resources={"limits": {"nvidia.com/gpu": 8}}, securityContext={"privileged": False}),
    container(securityContext={"capabilities": {"add": ["NET_BIND_SERVICE"]}}, env=[{"name": "A", "value": "b"}]),
    volume(emptyDir={"medium": "Memory"}),
    volume(configMap={"name": "a"}),
    job_spec({"volumes": "a", "initContainers": [1]}),
]


def gets_its_job(job, settings):
    run = merged(workload_run(job=job), {"metadata": {"uid": "u", "generation": 1}})
    actions = decide_run(settings, Snapshot.of_objects([run]), "default/train", datetime.now(UTC)).actions
    return actions[0].verb == "create"


@pytest.mark.parametrize("job", BORROWING + HARMLESS)
def test_a_run_gets_no_privilege_and_no_secret_from_our_namespaces(job):
    assert gets_its_job(job, Settings())
    for settings in (Settings(namespace="default"), Settings(operand_namespace="default")):
        assert gets_its_job(job, settings) == (job in HARMLESS)
