"""The one drain: which pods must leave a node, what blocks that, and the step that evicts them."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import partial

from gpusteward.disruption.jobs import is_pod_of_our_job
from gpusteward.disruption.returning_pods import has_come_back, with_batches
from gpusteward.disruption.steps import Advance, Check, Failed, Outcome, StepInputs, Wait
from gpusteward.fleet.disruption_budgets import budgets_of, disruptions_allowed
from gpusteward.fleet.holds import DrainProgress
from gpusteward.fleet.nodes import Node
from gpusteward.fleet.pods import Pod, fetch_by_node, pods_on
from gpusteward.fleet.resource_claims import CLAIMS, by_reserved_node, devices_of
from gpusteward.runtime.engine.actions import Action, Announce, Evict
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.errors import ApiError
from gpusteward.runtime.kube.objects import Obj, format_time, key_of, name_of
from gpusteward.runtime.settings import Settings
from gpusteward.runtime.text import some_of
from gpusteward_render.api.drain import DrainPolicy

EVICTION_RETRY = timedelta(seconds=5)

PodFilter = Callable[[Pod], bool]


@dataclass(frozen=True)
class DrainVerdict:
    """What a drain would do to a node's running pods. Each map is by the pod's `namespace/name`."""

    # The pods that must go.
    pods: Sequence[Pod] = ()
    # Why a pod cannot be evicted now. While there is one, no pod is evicted.
    blockers: Mapping[str, str] = field(default_factory=dict)
    # The blockers that `force` or `deleteEmptyDir` would lift.
    unconsented: Collection[str] = ()
    # What the eviction of a pod loses for good.
    losses: Mapping[str, str] = field(default_factory=dict)

    def blocked_by(self, ignoring: Collection[str] = ()) -> str:
        return some_of((f"pod {key} ({why})" for key, why in self.blockers.items() if key not in ignoring), limit=3)


@dataclass(frozen=True)
class Drain:
    """A step that is over once the `must_go` pods are gone, and no claim has a device that `devices` accepts."""

    policy: DrainPolicy
    # It is never asked about finished pods or gpusteward's own.
    must_go: PodFilter = lambda pod: pod.is_evictable
    # Why a pod that must go is waited for instead of evicted, or "".
    why_awaited: Callable[[Pod], str] = lambda pod: ""
    # The pods for which a person has accepted the losses.
    forced: Collection[str] = ()
    devices: Callable[[Obj], bool] | None = None
    # Builds the outcome at the deadline from what is left.
    late: Callable[[str], Advance | Failed] = lambda left: Failed(f"the drain timed out, waiting for {left}")
    # For work that ends every process anyway: a pod past its grace period does not block, and nor do its claims.
    leaves_hung_pods: bool = False
    # Whether such a pod blocks the eviction of others. A repair goes on, as its timeout leads to a stronger remedy.
    hung_pods_block: bool = True
    # The words before the name of an option in a message, such as `drain.`.
    field_prefix: str = "drain."

    def verdict(
        self, view: View, settings: Settings, node: str, now: datetime, pods: Sequence[Pod] | None = None
    ) -> DrainVerdict:
        """`pods` are all unfinished pods of the node. By default they are read from the view."""
        pods = pods_on(view, node) if pods is None else pods
        running = [pod for pod in pods if not pod.is_deleting]
        going = self._going(running, settings)
        staying = {pod.uid: pod for pod in running if pod not in going}
        blockers = {
            staying[user["uid"]].key: f"it has the claim {name_of(claim)}, and is not evicted"
            for claim in self._claims(view, node)
            for user in claim["status"]["reservedFor"]
            if user["uid"] in staying
        }
        hung = self._going([pod for pod in pods if self.hung_pods_block and is_hung(pod, now)], settings)
        blockers |= {pod.key: "it is still terminating after its grace period" for pod in hung}
        blockers |= {pod.key: why for pod in going if (why := self._why_blocking(view, pod))}
        unconsented = [pod.key for pod in going if blockers.get(pod.key) == self._missing_option(pod)]
        losses = {pod.key: loss for pod in going if pod.is_evictable and (loss := _loss_of(pod))}
        return DrainVerdict(going, blockers, unconsented, losses)

    def what_is_left(self, inputs: StepInputs) -> str:
        """The pods and claims that the drain still waits for, as text. Empty once the node is drained."""
        pods = self._present_pods(inputs)
        return self._describe(inputs, pods, self.verdict_for(inputs, pods))

    def verdict_for(self, inputs: StepInputs, pods: Sequence[Pod] | None = None) -> DrainVerdict:
        return self.verdict(inputs.view, inputs.settings, inputs.node.name, inputs.now, pods)

    def __call__(self, inputs: StepInputs) -> Outcome:
        pods, progress = self._present_pods(inputs), inputs.hold.drain
        verdict = self.verdict_for(inputs, pods)
        if protected := some_of(pod.key for pod in verdict.pods if inputs.is_protected(pod)):
            return Wait(f"waiting for the protected pod {protected}", record={"drain": progress.but(is_done=False)})
        if not (left := self._describe(inputs, pods, verdict)):
            return Advance("it is drained", record={"drain": progress.but(is_done=True)})
        waiting = Wait(f"waiting for {left}", self.late(left), record={"drain": progress.but(is_done=False)})
        if verdict.blockers or not verdict.pods:
            graces = (pod.deletion_deadline for pod in pods if self.leaves_hung_pods and pod.deletion_deadline)
            return replace(waiting, again_at=min(graces, default=None))
        if paused := inputs.why_paused():
            return replace(waiting, why=f"{waiting.why}, which stays while {paused}", overdue=None)
        return self._evicting(inputs, verdict.pods, waiting)

    def alongside(self, check: Check) -> Check:
        """The same check, but while it waits, pods that have reached the node since its drain are evicted."""

        def both(inputs: StepInputs) -> Outcome:
            outcome = check(inputs)
            if not (isinstance(outcome, Wait) and self._going(pods_on(inputs.view, inputs.node.name), inputs.settings)):
                return outcome
            if not isinstance(again := self(inputs), Wait):
                return outcome
            return replace(
                outcome,
                actions=[*outcome.actions, *again.actions],
                record=outcome.record | {"drain": again.record["drain"]},
                again_at=min(filter(None, (outcome.again_at, again.again_at)), default=None),
            )

        return both

    def _evicting(self, inputs: StepInputs, pods: Sequence[Pod], waiting: Wait) -> Wait:
        node, notice, progress = inputs.node, self.policy.notice_seconds, inputs.hold.drain
        is_first = progress.evict_at is None
        # Stored times are whole seconds. Rounding up gives the full notice.
        after_notice = inputs.now + timedelta(seconds=notice, microseconds=999_999 if notice else 0)
        # A notice that has been shortened since it was given counts from now.
        evict_at = min(progress.evict_at or after_notice, after_notice).replace(microsecond=0)
        is_due, batches = inputs.now >= evict_at, with_batches(inputs, pods)
        record: Obj = {"drain": DrainProgress(evict_at=evict_at, is_evicting=is_due, is_done=False, batches=batches)}
        if not is_due:
            why = f"This pod will be evicted at {format_time(evict_at)}, unless the drain of {node.name} is cancelled."
            notices = [Announce(pod.identity(), why, "EvictionPlanned", warning=True) for pod in pods if is_first]
            told = f"the eviction of {some_of(f'pod {pod.key}' for pod in pods)} is announced"
            return Wait(told, None, notices, record | {"step_since": evict_at}, until=evict_at)
        evictions = [
            Evict(pod.identity(), f"drain node {node.name}", independent=True, if_refused=partial(_refused, node, pod))
            for pod in _least_certain(inputs.view, pods)
        ]
        # The pods get the whole time limit to stop, however long the drain was blocked.
        record |= {} if progress.is_evicting else {"step_since": inputs.now.replace(microsecond=0)}
        return replace(waiting, actions=evictions, record=record, again_at=inputs.now + EVICTION_RETRY)

    def _going(self, pods: Sequence[Pod], settings: Settings) -> list[Pod]:
        return [pod for pod in pods if not _is_ours(pod, settings) and self.must_go(pod)]

    def _hung_pod_uids(self, inputs: StepInputs) -> set[str]:
        pods = pods_on(inputs.view, inputs.node.name) if self.leaves_hung_pods else ()
        return {pod.uid for pod in pods if is_hung(pod, inputs.now)}

    def _present_pods(self, inputs: StepInputs) -> list[Pod]:
        view, name, hung = inputs.view, inputs.node.name, self._hung_pod_uids(inputs)

        def may_stay(pod: Pod) -> bool:
            return has_come_back(inputs, pod) and not (inputs.is_protected(pod) or self._why_blocking(view, pod))

        def counted(pods: list[Pod]) -> list[Pod]:
            return [pod for pod in pods if pod.uid not in hung and not may_stay(pod)]

        # The cache may not show a pod that was bound just before the cordon, so only the API server can say "empty".
        cached = counted(pods_on(view, name))
        return cached if self._going(cached, inputs.settings) else counted(fetch_by_node(view, [name])[name])

    def _describe(self, inputs: StepInputs, pods: list[Pod], verdict: DrainVerdict) -> str:
        def detail(pod: Pod) -> str:
            why = "terminating" if pod.is_deleting else verdict.blockers.get(pod.key)
            return f" ({why})" if why else ""

        hung = self._hung_pod_uids(inputs)
        left = [f"pod {pod.key}{detail(pod)}" for pod in self._going(pods, inputs.settings)]
        for claim in self._claims(inputs.view, inputs.node.name):
            if not hung.issuperset(user["uid"] for user in claim["status"]["reservedFor"]):
                users = some_of(user["name"] for user in claim["status"]["reservedFor"])
                left.append(f"claim {key_of(claim)} (reserved for {users})")
        return some_of(left, limit=10)

    def _claims(self, view: View, node: str) -> list[Obj]:
        if not (accepts := self.devices):
            return []
        return [
            claim
            for claim in view.select(CLAIMS, by_reserved_node, node)
            if any(accepts(device) and not device.get("adminAccess") for device in devices_of(claim))
        ]

    def _why_blocking(self, view: View, pod: Pod) -> str:
        why = _why_unevictable(pod) or self.why_awaited(pod) or self._missing_option(pod)
        return why or _why_budgets_refuse(budgets_of(view, pod))

    def _missing_option(self, pod: Pod) -> str:
        missing = (
            (not (pod.controller or self.policy.force), "it has no controller, and {}force is off"),
            (
                pod.spec.has_empty_dir and not self.policy.delete_empty_dir,
                "it has an emptyDir, and {}deleteEmptyDir is off",
            ),
        )
        whys = (why.format(self.field_prefix) for applies, why in missing if applies)
        return "" if pod.key in self.forced or with_uid(pod) in self.forced else "; ".join(whys)


def with_uid(pod: Pod) -> str:
    """Names the pod in `forced`, and no later pod of its name."""
    return f"{pod.key}/{pod.uid}"


def is_hung(pod: Pod, now: datetime) -> bool:
    return pod.deletion_deadline is not None and now >= pod.deletion_deadline


def _is_ours(pod: Pod, settings: Settings) -> bool:
    """Evicting the controller would leave the node cordoned. The pods of our Jobs are waited for elsewhere."""
    namespace = pod.namespace
    is_the_charts = (namespace, pod.labels.get("app.kubernetes.io/name")) == (settings.namespace, "gpusteward")
    return is_the_charts or (namespace == settings.operand_namespace and is_pod_of_our_job(pod))


def _why_unevictable(pod: Pod) -> str:
    return "" if pod.is_evictable else "a DaemonSet's or a static pod, which cannot be evicted"


def _loss_of(pod: Pod) -> str:
    losses = (
        "nothing recreates it" * (not pod.controller),
        "the data in its emptyDir is lost" * pod.spec.has_empty_dir,
    )
    return ", and ".join(filter(None, losses))


def _why_budgets_refuse(budgets: list[Obj]) -> str:
    if len(budgets) > 1:
        return f"Kubernetes evicts no pod under several PodDisruptionBudgets: {some_of(map(name_of, budgets))}"
    is_spent = budgets and not disruptions_allowed(budgets[0])
    return f"PodDisruptionBudget {name_of(budgets[0])} allows no disruption" if is_spent else ""


def _least_certain(view: View, pods: Sequence[Pod]) -> list[Pod]:
    """The pods to evict first, so that no other pod is evicted in vain if a budget then refuses.

    Pods under a budget that cannot spare them all at once go first, then those under any other budget, then the rest.
    """
    budgets = {pod.key: budget for pod in pods for budget in budgets_of(view, pod)}
    needed = Counter(map(key_of, budgets.values()))
    short = {key for key, budget in budgets.items() if needed[key_of(budget)] > disruptions_allowed(budget)}
    first = short or budgets.keys()
    return [pod for pod in pods if pod.key in first or not first]


def _refused(node: Node, pod: Pod, error: ApiError) -> list[Action]:
    why = f"Pod {key_of(pod)} could not be evicted: {error.message}"
    warning = Announce(node.identity(), why, "EvictionRefused", warning=True, lane=node.name)
    return [] if error.code == 429 else [warning]
