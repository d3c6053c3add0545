"""A fleet that needs manual action, with each record that 0.2.0 was the first to store, and its fixture.

| Node | Has |
| sick | A quarantine, and a fault in its history |
| done, held | A planned maintenance that a person has finished on one, and not on the other |
| earlier | One that is over, which only the ledger must remember |
| canary, rest | A node setup whose rollout is paused, and promoted past its canary |
| watched | An agent that remembers a fault |

On top of that, the whole fleet is paused.
"""

import json
from datetime import UTC, datetime

import yaml

from gpusteward.runtime.kube.kinds import CONFIG_MAP, NODE, NODE_HISTORY, NODE_SETUP, PLANNED_MAINTENANCE, RECOVERY_PLAN
from gpusteward.runtime.kube.objects import condition_of, dig, format_time, kind_and_name, parse_time, pick
from gpusteward_sandbox import gpus
from gpusteward_sandbox.container import host_of
from gpusteward_sandbox.fleet import node
from gpusteward_sandbox.waiting import wait_for
from tests.released.marks import LEDGER, TIME, is_isolated
from tests.released.scene import uid_of
from tests.released.stored import FOLDER, HEADER
from tests.support.objects import NS, resource

NAME = "at-rest"
XID = f"NVRM: Xid (PCI:{gpus.bdf_of(0)[:-2]}): %d, pid=1, name=train, text"
_STATE, _BOOT = "state/state.json", "proc/sys/kernel/random/boot_id"
_POOLS = {
    "repair": ["sick"],
    "work": ["done", "held"],
    "over": ["earlier"],
    "base": ["canary", "rest"],
    "": ["watched"],
}


def _for_its_pool(kind, name, **spec):
    return resource(kind.name, name, {"nodeSelector": {"pool": name}, **spec})


def _packages(name):
    return [{"name": name, "image": f"example.invalid/{name}", "version": "1"}]


OVER = _for_its_pool(PLANNED_MAINTENANCE, "over", packages=_packages("bios"))


class Fleet:
    def __init__(self, cluster):
        self.cluster, self.gpus, self.host = cluster, gpus.Gpus(cluster), host_of(cluster.plane, "watched")
        self.host.has_gpus({"bdf": gpus.bdf_of(0), "uuid": gpus.uuid_of("watched", 0), "serial": "165"})
        (self.host.root / _STATE).parent.mkdir(exist_ok=True)
        cluster.create(*(node(name, {"pool": pool}) for pool, names in _POOLS.items() for name in names))

    def make(self, program):
        conditions, canary = [{"type": "SysLogsXIDError"}], {"kubernetes.io/hostname": "canary"}
        rollout = {"canary": {"nodeSelector": canary, "soakSeconds": 1, "promote": "Manual"}}
        self.cluster.create(
            _for_its_pool(
                RECOVERY_PLAN, "repair", vendor="nvidia", nodeConditions=conditions, quarantine={"enable": True}
            ),
            _for_its_pool(PLANNED_MAINTENANCE, "work", packages=_packages("kernel"), hold=True, maxUnavailable=2),
            _for_its_pool(NODE_SETUP, "base", packages=_packages("tuning"), rollout=rollout),
            OVER,
        )
        self.gpus.report_xid("sick", 119)

        def needs_manual_action():
            listed = json.loads(program.run("maintenance", "list", "-o", "json"))["maintenances"]
            return (
                is_isolated(self.cluster.get(NODE, "sick"))
                and dig(self.cluster.get(NODE_SETUP, "base"), "status", "rollout", "phase") == "AwaitingPromotion"
                and self.completion(PLANNED_MAINTENANCE, "over") == "Complete"
                and any(each["held"] == ["done", "held"] for each in listed)
            )

        program.reconcile_until(needs_manual_action)
        self.cluster.delete(OVER)
        program.run("maintenance", "finish", "work", "done")
        program.run("rollout", "pause", "base", "--reason", "NCCL errors")
        program.run("rollout", "promote", "base")
        program.reconcile_until(lambda: dig(self.cluster.get(PLANNED_MAINTENANCE, "work"), "status", "completeNodes"))
        program.run("pause", "--all", "--reason", "power work")
        program.reconcile()

        self.host.log(XID % 119)
        self.run_agent(program, until="SERIAL:165")

    def run_agent(self, program, until):
        """Returns the message of its condition."""

        def reported():
            message = dig(condition_of(self.cluster.get(NODE, "watched"), "GPUStewardFault"), "message", default="")
            return until in message and message

        with program.agent("watched", self.host, (self.host.root / _STATE).parent):
            return wait_for(reported, f"the agent to report {until}")

    def completion(self, kind, name):
        return dig(condition_of(self.cluster.get(kind, name), "Complete"), "reason")

    def stored(self):
        """The stored objects by kind and name, without what only the API server or a kubelet writes."""
        kinds = (NODE, RECOVERY_PLAN, PLANNED_MAINTENANCE, NODE_SETUP, NODE_HISTORY)
        found = [(kind, obj) for kind in kinds for obj in self.cluster.all(kind)]
        found.append((CONFIG_MAP, self.cluster.get(CONFIG_MAP, LEDGER, NS)))
        stored = {}
        for kind, obj in found:
            metadata = pick(obj["metadata"], "name", "namespace", "uid", "labels", "annotations", "finalizers")
            status = {"status": pick(obj["status"], "conditions")} if kind == NODE else pick(obj, "status")
            stored[kind_and_name(obj)] = (
                pick(obj, "apiVersion", "kind", "spec", "data") | {"metadata": metadata} | status
            )
        return stored

    def as_fixture(self):
        files = {path: (self.host.root / path).read_text() for path in (_STATE, _BOOT)}
        recorded = {"at": format_time(datetime.now(UTC)), "files": files, "objects": list(self.stored().values())}
        return HEADER + yaml.safe_dump(recorded, default_flow_style=None, width=120)

    def load(self, version):
        """Loads a fixture as if it had been recorded just now, with the UIDs of this cluster."""
        text = (FOLDER / version / f"{NAME}.yaml").read_text()
        recorded = yaml.safe_load(text)
        for obj in recorded["objects"]:
            name = obj["metadata"]["name"]
            made = self.cluster.get(NODE, name) if obj["kind"] == NODE.name else None
            made = made or self.cluster.create(
                pick(obj, "apiVersion", "kind", "spec") | {"metadata": pick(obj["metadata"], "name", "namespace")}
            )
            text = text.replace(uid_of(obj), uid_of(made))
        age = datetime.now(UTC) - parse_time(recorded["at"])
        recorded = yaml.safe_load(TIME.sub(lambda time: format_time(parse_time(time[0]) + age), text))
        for obj in recorded["objects"]:
            self.cluster.patch(obj, pick(obj, "metadata", "spec", "data"))
            if "status" in obj:
                self.cluster.patch(obj, pick(obj, "status"), "status")
        for path, content in recorded["files"].items():
            self.host.write(path, content)
