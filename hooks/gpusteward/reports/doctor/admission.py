"""The checks of namespaces, quotas and webhooks. They send the API server a dry run of each pod that we create."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from gpusteward.diagnosis.queueing import QUEUE_LABEL, exclusion, who_suspended
from gpusteward.diagnosis.refusal_advice import CRITICAL_PODS, NAMESPACES, QUOTAS, WEBHOOKS, Advice, advice_on
from gpusteward.fleet.nodes import NODE_METADATA
from gpusteward.lifecycle.crds.operand_namespace import needed_labels
from gpusteward.lifecycle.helm.values import spelled
from gpusteward.lifecycle.install.hook_watch import kueue_is_installed
from gpusteward.reports.doctor.context import CheckContext, CheckResult, CheckState, problem
from gpusteward.reports.review.privileges import pod_spec
from gpusteward.runtime.kube.errors import ApiError
from gpusteward.runtime.kube.kinds import GPU_CLUSTER, JOB, NAMESPACE, NODE, Kind, Ref
from gpusteward.runtime.kube.objects import Obj, annotations_of, dig, labels_of, name_of, pick
from gpusteward.runtime.kube.patches import merged
from gpusteward.runtime.kube.source import Source
from gpusteward.runtime.text import cut
from gpusteward_render.node_jobs import NODE_UID

_CONFIGURATIONS = [
    Kind("admissionregistration.k8s.io/v1", f"{kind}WebhookConfiguration") for kind in ("Validating", "Mutating")
]
# These fields name objects that are created with the pod, so a dry run leaves them out.
_NOT_CREATED_YET = dict.fromkeys(("serviceAccountName", "serviceAccount", "runtimeClassName", "resourceClaims"))
_ISTIO, _LINKERD = "sidecar.istio.io/inject", "linkerd.io/inject"


class AdmissionChecks:
    def __init__(self, context: CheckContext) -> None:
        self._patient = context
        self._samples = [obj for obj in context.rendering.objects.values() if pod_spec(obj)]

    def namespaces(self) -> Iterator[CheckResult]:
        context, name = self._patient, self._patient.operand_namespace
        if not (found := self._namespace(name)):
            yield (
                problem(f"namespace {name} does not exist", *context.installer.provide("Create it"))
                if context.controller
                else CheckResult(CheckState.OK, f"`gpusteward install` will create namespace {name}")
            )
            return
        has_dra_stack = any(resource["kind"] == GPU_CLUSTER.name for resource in context.rendering.resources)
        for key, value in needed_labels(has_dra_stack=has_dra_stack).items():
            if labels_of(found).get(key) != value and not key.startswith("pod-security") and context.controller:
                yield problem(
                    f"namespace {name} lacks the label {key}",
                    "Add it",
                    f"kubectl label --overwrite namespace {name} {key}={value}",
                )
        yield from self._refusals_about(NAMESPACES)
        yield CheckResult(CheckState.OK, f"namespace {name} takes our pods")

    def quotas(self) -> Iterator[CheckResult]:
        yield from self._refusals_about(QUOTAS)
        yield from self._queues()
        yield CheckResult(CheckState.OK, "no quota refuses our pods")

    def webhooks(self) -> Iterator[CheckResult]:
        yield from self._refusals_about(WEBHOOKS)
        yield from self._sidecars()
        yield CheckResult(CheckState.OK, "no webhook or policy refuses our pods and node labels")

    def _queues(self) -> Iterator[CheckResult]:
        """Checks for Kueue, which refuses nothing: it suspends a Job, and gates a pod that belongs to none."""
        context = self._patient
        names = [name for name in dict.fromkeys((context.namespace, context.operand_namespace)) if name]
        # A namespace that `install` has yet to create will be like any other.
        admitted = {name: self._job_as_admitted(name if self._namespace(name) else "default") for name in names}
        suspended = {name: job for name, job in admitted.items() if dig(job, "spec", "suspend")}
        for name, job in suspended.items():
            who = who_suspended(job, is_kueues=kueue_is_installed(context.view, name))
            advice, message = exclusion(*names), f"a Job of ours in namespace {name} would not start at once: {who}"
            # A queue may well admit them, but repairs then wait behind the users' jobs.
            state = CheckState.NOTICE if QUEUE_LABEL in labels_of(job) else CheckState.PROBLEM
            yield CheckResult(state, message, advice.text, advice.command)

    def _job_as_admitted(self, namespace: str) -> Obj:
        """A dry run of a Job, as webhooks return it. Empty if it is refused, which the dry runs of our pods report."""
        for workload in self._samples[:1]:
            pod = _dry_run_objects(workload)[0]
            template = {"metadata": pick(pod["metadata"], "labels"), "spec": pod["spec"] | {"restartPolicy": "Never"}}
            labels = labels_of(workload)
            metadata = {"generateName": "gpusteward-doctor-", "namespace": namespace, "labels": labels}
            job = {
                "apiVersion": JOB.api_version,
                "kind": JOB.name,
                "metadata": metadata,
                "spec": {"template": template},
            }
            with suppress(ApiError):
                return self._patient.client.create(job, dry_run=True)
        return {}

    def _sidecars(self) -> Iterator[CheckResult]:
        name = self._patient.operand_namespace
        home = self._namespace(name) or {"metadata": {}}
        daemons = [obj["spec"]["template"] for obj in self._samples if obj["kind"] == "DaemonSet"]
        meshes = (
            (
                "Istio",
                labels_of(home).get("istio-injection") == "enabled" or "istio.io/rev" in labels_of(home),
                "podLabels",
                labels_of,
                _ISTIO,
                "false",
            ),
            (
                "Linkerd",
                annotations_of(home).get(_LINKERD) == "enabled",
                "podAnnotations",
                annotations_of,
                _LINKERD,
                "disabled",
            ),
        )
        for mesh, injects, value, marks_of, key, off in meshes:
            if injects and any(marks_of(pod).get(key) != off for pod in daemons):
                # With a plain --set, Helm would turn "false" into a boolean.
                assignment = f"{spelled((value, key))}={off}"
                fix = self._patient.installer.set_values("Opt our pods out", assignment, as_strings=True)
                yield problem(
                    f"{mesh} adds a sidecar in namespace {name}, which cuts off the operands' init containers",
                    *fix,
                )

    def _refusals_about(self, topic: str) -> Iterator[CheckResult]:
        for advice, message in self._refusals.items():
            if advice.topic == topic:
                yield (
                    self._patient.advised(message, advice) if advice.text else CheckResult(CheckState.UNKNOWN, message)
                )

    @cached_property
    def _refusals(self) -> dict[Advice, str]:
        """For each piece of advice, the first refusal that led to it."""
        client, found = self._patient.client, dict[Advice, str]()
        requests = [
            (obj, made)
            for obj in self._samples
            if self._namespace(obj["metadata"]["namespace"])
            for made in _dry_run_objects(obj)
        ]
        requests += [(node.identity(), node.identity()) for node in self._patient.view.all(NODE_METADATA)[:1]]
        for subject, obj in requests:
            try:
                if obj["kind"] == NODE.name:
                    client.patch(Ref.of(obj), {"metadata": {"labels": {"gpusteward.dev/doctor": "true"}}}, dry_run=True)
                else:
                    client.create(obj, dry_run=True)
            except ApiError as error:
                for advice in self._advice_on(error.message, obj["metadata"].get("namespace", "")):
                    found.setdefault(advice, f"{Ref.of(subject)}: {cut(' '.join(error.message.split()), 400)}")
        return found

    def _advice_on(self, refusal: str, namespace: str) -> list[Advice]:
        context = self._patient
        quotas = (obj for obj in context.rendering.given.values() if obj["kind"] == "ResourceQuota")
        if CRITICAL_PODS in refusal and any(quotas):
            return []
        if not (advice := advice_on(refusal, namespace)):
            # As when the user may not create a pod, even in a dry run.
            return [Advice(topic, "") for topic in (NAMESPACES, QUOTAS, WEBHOOKS)]
        # `install` labels a namespace that has no such label.
        is_unlabeled = "pod-security.kubernetes.io/enforce" not in labels_of(
            self._namespace(namespace) or {"metadata": {}}
        )
        if advice.topic == NAMESPACES and is_unlabeled and not context.controller:
            return []
        if dead := re.search(r'failed calling webhook "([^"]+)"', refusal):
            for owner in (obj for kind in _CONFIGURATIONS for obj in context.view.all(Source(kind))):
                if any(hook["name"] == dead[1] for hook in owner.get("webhooks") or ()):
                    return [
                        Advice(advice.topic, advice.text, f"kubectl delete {owner['kind'].lower()} {name_of(owner)}")
                    ]
        return [advice]

    def _namespace(self, name: str) -> Obj | None:
        return self._patient.view.get(Source(NAMESPACE, fields=f"metadata.name={name}"), name) if name else None


def _dry_run_objects(workload: Obj) -> list[Obj]:
    """A pod of the workload, and the workload itself, each with a generated name."""
    template = dig(workload, "spec", "jobTemplate", default=workload)["spec"].get("template", workload)
    address = {"generateName": "gpusteward-doctor-", "namespace": workload["metadata"]["namespace"]}
    spec = merged(pod_spec(workload), _NOT_CREATED_YET)
    for part in spec.keys() & {"initContainers", "containers"}:
        spec[part] = [merged(one, {"resources": {"claims": None}}) for one in spec[part]]
    # With a node's UID and no owner, our own guard would take it for a restored pod.
    marks = merged(pick(template["metadata"], "labels", "annotations"), {"annotations": {NODE_UID: None}})
    pod = {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": marks | address,
        "spec": spec,
    }
    return (
        [pod]
        if workload["kind"] == "Pod"
        else [pod, workload | {"metadata": pick(workload["metadata"], "labels", "annotations") | address}]
    )
