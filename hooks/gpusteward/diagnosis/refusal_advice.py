"""What to do when the API server refuses one of our own pods or objects."""

import re
from dataclasses import dataclass

QUOTAS, NAMESPACES, WEBHOOKS = "quotas", "namespaces", "webhooks"
_AMOUNTS = {"requests.cpu": "50m", "requests.memory": "128Mi", "limits.cpu": "8", "limits.memory": "16Gi"}
CRITICAL_PODS = "insufficient quota to match these scopes"


@dataclass(frozen=True)
class Advice:
    topic: str
    # A sentence, and the command that carries it out.
    text: str
    command: str = ""
    # In place of a command: the chart values to set, each PATH=VALUE. How to set them depends on the installer.
    assignments: tuple[str, ...] = ()

    def __str__(self) -> str:
        if self.assignments:
            return f"{self.text}, with the chart value {', '.join(self.assignments)}"
        return f"{self.text}: {self.command}" if self.command else self.text


def advice_on(refusal: str, namespace: str) -> Advice | None:
    if CRITICAL_PODS in refusal:
        return Advice(
            QUOTAS,
            "Let the chart make the quota that this priority class needs",
            assignments=("resourceQuota.enabled=true",),
        )
    if "failed quota" in refusal:
        names = {name if "." in name else f"requests.{name}" for name in re.findall(r"([\w.]+) for: ", refusal)}
        amounts = tuple(f"defaultResources.{name}={_AMOUNTS.get(name, '1Gi')}" for name in sorted(names))
        return Advice(QUOTAS, "Give every container the amounts that the quota counts", assignments=amounts)
    if quota := re.search(r"exceeded quota: ([-.\w]+)", refusal):
        return Advice(QUOTAS, "Raise the quota", f"kubectl edit resourcequota {quota[1]} -n {namespace}")
    if "violates PodSecurity" in refusal:
        command = f"kubectl label --overwrite namespace {namespace} pod-security.kubernetes.io/enforce=privileged"
        return Advice(NAMESPACES, "Allow privileged pods there", command)
    if "failed calling webhook" in refusal:
        return Advice(WEBHOOKS, "Bring that webhook back, or delete its configuration if it is left over")
    if "denied" in refusal:
        return Advice(
            WEBHOOKS, "If it asks for a label, set it in the value commonLabels. Otherwise exempt the namespace"
        )
    return None


def with_advice(refusal: str, namespace: str) -> str:
    advice = advice_on(refusal, namespace)
    return f"{refusal.rstrip('.')}. {advice}" if advice else refusal
