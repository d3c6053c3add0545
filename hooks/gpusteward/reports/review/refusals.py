"""The resources of a release that the controller would refuse, as far as that can be known before an install."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from gpusteward.controllers.operands.owned import OPERAND_KINDS
from gpusteward.controllers.operands.resources import decide_resource
from gpusteward.reports.review.mistakes import mistake_in
from gpusteward.reports.review.simulated_cluster import World
from gpusteward.reports.review.simulation import with_resources
from gpusteward.runtime.engine.actions import Apply
from gpusteward.runtime.engine.view import Snapshot
from gpusteward.runtime.kube.client import Client
from gpusteward.runtime.kube.errors import ApiError
from gpusteward.runtime.kube.kinds import Kind, Ref
from gpusteward.runtime.kube.objects import Obj, name_of
from gpusteward.runtime.kube.patches import merged
from gpusteward.runtime.settings import Settings


def refusals(
    client: Client, old: Sequence[Obj], new: Sequence[Obj], settings: Settings, now: datetime
) -> Iterator[str]:
    """One message for each refusal. It sends dry runs of the operands, and the post-upgrade hook finds the rest."""
    yield from (f"{Ref.of(obj)}: {why}" for obj in new if (why := mistake_in(obj["kind"], obj.get("spec", {}))))
    world = with_resources(World(Snapshot.of_cluster(client), now), old, new)
    for resource in (obj for obj in new if Kind.of(obj) in OPERAND_KINDS):
        decision = decide_resource(Kind.of(resource), settings, world, name_of(resource), now)
        yield from decision.errors
        for target in (action.target for action in decision.actions if isinstance(action, Apply)):
            try:
                client.apply(merged(target, {"metadata": {"ownerReferences": None}}), dry_run=True)
            except ApiError as error:
                # Any other refusal may be due to the user's rights, which differ from the controller's.
                if error.code == 422:
                    yield f"{Ref.of(resource)}: {error.message}"
