"""DCGM and its exporter, which ClusterPolicy and GPUCluster both have."""

from typing import Annotated, Literal

from pydantic import Field

from gpusteward_render.api.base import Model
from gpusteward_render.api.common import Labels, Opaque
from gpusteward_render.api.components import Component, Enabled, HostPath, ImageName, Named, Repository, Version

_Duration = Annotated[str, Field(max_length=32, pattern=r"^([0-9]+(ms|s|m|h))+$")]


class Dcgm(Component):
    enabled: Enabled = False
    repository: Repository = "nvcr.io/nvidia/cloud-native"
    image: ImageName = "dcgm"
    version: Version = "4.6.0-1-ubuntu24.04"


class ExporterService(Model):
    type: Literal["ClusterIP", "NodePort", "LoadBalancer"] = Field(
        "ClusterIP", description="Type of the exporter's Service."
    )
    internal_traffic_policy: Literal["Cluster", "Local"] = Field(
        "Cluster",
        description="Internal traffic policy of the exporter's Service. With Local, a client reaches only the "
        "exporter on its own node.",
    )


class ServiceMonitor(Model):
    enabled: bool = Field(
        True, description="Create a ServiceMonitor for the exporter, if the cluster has the ServiceMonitor CRD."
    )
    interval: _Duration = Field("15s", description="Time between scrapes.")
    scrape_timeout: _Duration = Field("10s", description="How long a scrape may take.")
    honor_labels: bool = Field(
        False,
        description="If a label of the exporter conflicts with a label of the scrape target, keep the exporter's.",
    )
    additional_labels: Labels = Field(
        {}, description="Labels to add to the ServiceMonitor, so that your Prometheus selects it."
    )
    relabelings: list[Opaque] = Field([], description="Prometheus relabeling rules for the scrape target.")


class JobMapping(Model):
    enabled: bool = Field(False, description="Add the IDs of HPC jobs to the metrics.")
    directory: HostPath = Field(
        "/var/lib/dcgm-exporter/job-mapping",
        description="The host directory in which the HPC scheduler writes its GPU-to-job mapping files.",
    )


class DcgmExporter(Component):
    repository: Repository = "nvcr.io/nvidia/k8s"
    image: ImageName = "dcgm-exporter"
    version: Version = "4.6.0-4.8.3-distroless"
    config: Named = Field(
        default_factory=Named,
        description="A ConfigMap that lists the metrics to export, under the key dcgm-metrics.csv.",
    )
    enable_pod_labels: bool = Field(
        False, description="Add the labels of the pod that uses a GPU to that GPU's metrics."
    )
    enable_pod_uid: bool = Field(
        False, alias="enablePodUID", description="Add the UID of the pod that uses a GPU to that GPU's metrics."
    )
    pod_label_allowlist_regex: list[str] = Field(
        [], description="With enablePodLabels, add only the pod labels that match one of these regular expressions."
    )
    annotations: dict[str, str] = Field({}, description="Annotations to add to the exporter's pods.")
    host_pid: bool = Field(False, alias="hostPID", description="Run the exporter's pods in the host's PID namespace.")
    hpc_job_mapping: JobMapping = Field(
        default_factory=JobMapping, description="Labels GPU metrics with the jobs of an HPC scheduler such as Slurm."
    )
    service: ExporterService = Field(default_factory=ExporterService, description="The exporter's Service.")
    service_monitor: ServiceMonitor = Field(
        default_factory=ServiceMonitor, description="The exporter's ServiceMonitor, for the Prometheus operator."
    )
