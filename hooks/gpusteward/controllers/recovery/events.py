"""An event is one fault of one GPU, with all that has been tried on it."""

import re
from enum import StrEnum

from pydantic import AwareDatetime, Field

from gpusteward.fleet.nodes import Node
from gpusteward.fleet.records import Record, digest


class Stage(StrEnum):
    """The names of a repair's steps."""

    DRAINING = "draining"
    PAUSING = "pausing"
    PAUSING_PLUGIN = "pausing-plugin"
    PREPARING = "preparing"
    RUNNING = "running"
    BOOTING = "booting"
    REPLACING = "replacing"
    RESTORING = "restoring"
    CLEARING = "clearing"
    PREPARING_VERIFY = "preparing-verify"
    VERIFYING = "verifying"

    @property
    def is_committed(self) -> bool:
        """Whether the try can no longer be withdrawn."""
        return self not in (Stage.DRAINING, Stage.PAUSING, Stage.PAUSING_PLUGIN, Stage.PREPARING)


class Isolation(StrEnum):
    NONE = ""
    WANTED = "wanted"
    # If the node is no longer isolated later, a person has taken it over.
    DONE = "done"


class Event(Record):
    id: str
    plan: str
    # `vendor/deviceId` of the plan when the event opened.
    scope: str
    reason: str
    opened: str
    sources: tuple[str, ...]
    bdf: str = ""
    uuid: str = ""
    serial: str = ""
    note: str = ""
    # Its rung. Empty if the fault needs a person.
    type: str = ""
    # The rungs that the plan has for it, and those that have not helped.
    ladder: tuple[str, ...] = ()
    climbed: tuple[str, ...] = ()
    mended: bool = False
    # When a back-off ends, or a mended event is dropped.
    until: AwareDatetime | None = None
    # Numbers the Jobs, so that no name is used twice.
    tries: int = 0
    # Of the latest try: the key and id of its approval, and the remedy that it runs.
    approval: str = ""
    approval_id: str = ""
    run: str = ""
    job: str = ""
    past_jobs: tuple[str, ...] = ()
    # Whether the plan had a verify Job when this one started. It counts if the plan is gone.
    verifies: bool = False
    failures: int = 0
    failure: str = ""
    # How many of the failures do not count against its present rung.
    forgiven: int = 0
    # The node's attempt cap was hit. This outlasts the cap's period.
    capped: bool = False
    # A repair of the whole machine that may or may not have run. It is neither repeated nor passed over unasked.
    unconfirmed: str = ""
    # With this one, how many faults the machine has had of late, if those are too many.
    repeats: int = 0
    # Its node was isolated, and then passed to a person.
    taken_over: bool = False
    # Keys of one-shot approvals: selectors that cover it, those spent on it, and those that no longer count.
    covered: tuple[str, ...] = ()
    spent: tuple[str, ...] = ()
    barred: tuple[str, ...] = ()
    # While not empty, this says why the GPU is in doubt even if no fault shows.
    doubt: str = ""
    # The boot in which the doubt arose, and the one in which a verify Job failed.
    doubted_in: str = ""
    disproved_in: str = ""
    isolation: Isolation = Isolation.NONE
    # Whether its isolation began as a quarantine.
    quarantined: bool = False
    # The GPUs that the node had when it was first taken out of service, by resource name.
    gpus: dict[str, int] = Field(default_factory=dict)
    # From the node's hold, while a try is under way.
    step: str = Field("", exclude=True)

    @property
    def is_committed(self) -> bool:
        return bool(self.step) and Stage(self.step).is_committed

    @property
    def outlives_plan(self) -> bool:
        """A plan that is made anew finds its failures, and so cannot repeat them unasked."""
        return bool(self.failures or self.capped or self.repeats or self.taken_over or self.doubt)

    @property
    def is_unconfirmed(self) -> bool:
        return bool(self.unconfirmed) and self.unconfirmed == self.type

    @property
    def jobs(self) -> tuple[str, ...]:
        return tuple(filter(None, (*self.past_jobs, self.job)))

    @property
    def gpu(self) -> str:
        return f"GPU {self.bdf or self.uuid}" if self.bdf or self.uuid else "the GPUs"

    @property
    def work(self) -> str:
        return f"the {self.run} of {self.gpu} ({self.deed})"

    @property
    def deed(self) -> str:
        """A remediation, as `Kind/name`, may stand in the place of a Job."""
        return self.job if "/" in self.job else f"Job {self.job}"

    @property
    def waits_for_a_person(self) -> bool:
        """Whether it stays open even if its fault clears."""
        return bool(self.capped or self.repeats) and not self.taken_over

    def job_name(self, purpose: str = "recovery") -> str:
        return f"{purpose}-{self.id}-{self.tries - 1}"

    def is_untried_on(self, node: Node) -> bool:
        """Whether the plan's status says all there is to it, so that the node need not be touched."""
        has_history = self.tries or self.jobs or self.outlives_plan or self.isolation
        return not has_history and self.id[-8:] == self.id_on(node, self.id[-12:-8])[-8:]

    def id_on(self, node: Node, nonce: str) -> str:
        """Short enough for the name of a Job. It ends in a check, which fails for another machine or scope."""
        remedy = self.type or "manual"
        readable = re.sub("[^a-z0-9]+", "-", node.name)[: min(21, 30 - len(remedy))].strip("-")
        check = digest(node.uid, self.scope, self.bdf, self.uuid, self.opened, nonce, length=8)
        return f"evt-{readable}-{remedy}-{nonce}{check}"
