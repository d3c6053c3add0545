"""Our resources as values of the main chart."""

from collections.abc import Sequence

from gpusteward.lifecycle.import_.report import ImportNotes
from gpusteward.runtime.kube.objects import Obj, name_of
from gpusteward_render.values.main_chart import MainValues

# For each kind its key, and the name that the chart gives it if there can be only one.
_PLACES = {
    "ClusterPolicy": ("clusterPolicy", "cluster-policy"),
    "GPUCluster": ("gpuCluster", "gpu-cluster"),
    "NVIDIADriver": ("drivers", None),
    "GPURecoveryPlan": ("recoveryPlans", None),
}


def as_values(resources: Sequence[Obj], beside: Obj, notes: ImportNotes) -> Obj:
    values = dict(beside)
    for resource in resources:
        key, fixed_name = _PLACES[resource["kind"]]
        if fixed_name is None:
            values.setdefault(key, {})[name_of(resource)] = resource["spec"]
            continue
        values[key] = {"enabled": True, "spec": resource["spec"]}
        if name_of(resource) != fixed_name:
            notes.differs(f"{resource['kind']} {name_of(resource)}: the chart names it {fixed_name}")
    if "gpuCluster" in values:
        values.setdefault("clusterPolicy", {"enabled": False})
    elif "clusterPolicy" not in values:
        # These values may be merged over others, whose ClusterPolicy must not be disabled.
        notes.differs("the chart also makes a ClusterPolicy, unless you set clusterPolicy.enabled=false")
    MainValues.from_input(values, "values")
    return values
