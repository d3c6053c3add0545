"""Runs the checks. One that cannot read costs no other."""

from collections.abc import Callable, Iterator

from gpusteward.reports.doctor import fleet, installation
from gpusteward.reports.doctor.admission import Admission
from gpusteward.reports.doctor.context import Patient, Result, State
from gpusteward.runtime.engine.view import Unreadable
from gpusteward.runtime.kube.errors import KubeError


def examine(patient: Patient) -> dict[str, list[Result]]:
    admission = Admission(patient)
    checks: dict[str, Callable[[], Iterator[Result]]] = {
        "versions": lambda: installation.versions(patient),
        "rights": lambda: installation.rights(patient),
        "namespaces": admission.namespaces,
        "quotas": admission.quotas,
        "webhooks": admission.webhooks,
        "placement": lambda: fleet.placement(patient),
        "discovery": lambda: fleet.discovery(patient),
        "other stacks": lambda: fleet.other_stack(patient),
        "installer": lambda: installation.installer(patient),
        "resources": lambda: installation.resources(patient),
        "release": lambda: installation.release(patient),
    }
    return {name: _results_of(check) for name, check in checks.items()}


def _results_of(check: Callable[[], Iterator[Result]]) -> list[Result]:
    """A check ends with what it says when all is well."""
    results: list[Result] = []
    try:
        results.extend(check())
    except (Unreadable, KubeError) as error:
        results.append(Result(State.UNKNOWN, str(error)))
    return list(dict.fromkeys(result for result in results if result.state is not State.OK)) or results
