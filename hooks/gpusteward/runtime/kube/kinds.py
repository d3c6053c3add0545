"""Addresses in the Kubernetes API."""

from dataclasses import dataclass
from urllib.parse import quote

from gpusteward.runtime.kube.objects import Obj
from gpusteward_render.api.base import API_VERSION


@dataclass(frozen=True)
class Kind:
    api_version: str
    name: str
    # Needed only where the plural is not regular English, as in some CRDs.
    irregular_plural: str | None = None

    @classmethod
    def of(cls, obj: Obj) -> "Kind":
        return cls(obj["apiVersion"], obj["kind"])

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def plural(self) -> str:
        word = self.name.lower()
        if word.endswith("y") and word[-2] not in "aeiou":
            return self.irregular_plural or f"{word[:-1]}ies"
        return self.irregular_plural or (f"{word}es" if word.endswith("s") else f"{word}s")

    def path(self, namespace: str | None = None) -> str:
        scope = f"/namespaces/{quote(namespace, safe='')}" if namespace else ""
        return f"/{'apis' if self.group else 'api'}/{self.api_version}{scope}/{self.plural}"


@dataclass(frozen=True)
class Ref:
    """The address of one object."""

    kind: Kind
    name: str
    namespace: str | None = None

    @classmethod
    def of(cls, obj: Obj) -> "Ref":
        return cls(Kind.of(obj), obj["metadata"]["name"], obj["metadata"].get("namespace"))

    def path(self, subresource: str = "") -> str:
        return f"{self.kind.path(self.namespace)}/{quote(self.name, safe='')}/{subresource}".removesuffix("/")

    def __str__(self) -> str:
        return f"{self.kind.name} {f'{self.namespace}/' if self.namespace else ''}{self.name}"


CONFIG_MAP = Kind("v1", "ConfigMap")
EVENT = Kind("v1", "Event")
NAMESPACE = Kind("v1", "Namespace")
NODE = Kind("v1", "Node")
POD = Kind("v1", "Pod")
SECRET = Kind("v1", "Secret")
SERVICE = Kind("v1", "Service")
SERVICE_ACCOUNT = Kind("v1", "ServiceAccount")
CONTROLLER_REVISION = Kind("apps/v1", "ControllerRevision")
DAEMON_SET = Kind("apps/v1", "DaemonSet")
DEPLOYMENT = Kind("apps/v1", "Deployment")
CRON_JOB = Kind("batch/v1", "CronJob")
JOB = Kind("batch/v1", "Job")
CRD = Kind("apiextensions.k8s.io/v1", "CustomResourceDefinition")
LEASE = Kind("coordination.k8s.io/v1", "Lease")
RUNTIME_CLASS = Kind("node.k8s.io/v1", "RuntimeClass")
POD_DISRUPTION_BUDGET = Kind("policy/v1", "PodDisruptionBudget")
CLUSTER_ROLE = Kind("rbac.authorization.k8s.io/v1", "ClusterRole")
CLUSTER_ROLE_BINDING = Kind("rbac.authorization.k8s.io/v1", "ClusterRoleBinding")
ROLE = Kind("rbac.authorization.k8s.io/v1", "Role")
ROLE_BINDING = Kind("rbac.authorization.k8s.io/v1", "RoleBinding")

RESOURCE_CLAIM = Kind("resource.k8s.io/v1", "ResourceClaim")
RESOURCE_SLICE = Kind("resource.k8s.io/v1", "ResourceSlice")
OLDER_DRA_VERSIONS = ("resource.k8s.io/v1beta2", "resource.k8s.io/v1beta1")

CLUSTER_POLICY = Kind(API_VERSION, "ClusterPolicy")
GPU_CLUSTER = Kind(API_VERSION, "GPUCluster")
NVIDIA_DRIVER = Kind(API_VERSION, "NVIDIADriver")
RECOVERY_PLAN = Kind(API_VERSION, "GPURecoveryPlan")
NODE_HISTORY = Kind(API_VERSION, "NodeHistory")
NODE_SETUP = Kind(API_VERSION, "NodeSetup")
PLANNED_MAINTENANCE = Kind(API_VERSION, "PlannedMaintenance")
WORKLOAD_RUN = Kind(API_VERSION, "WorkloadRun")

VENDOR_CLUSTER_POLICY = Kind("nvidia.com/v1", "ClusterPolicy")
VENDOR_DRIVER = Kind("nvidia.com/v1alpha1", "NVIDIADriver")
VENDOR_GPU_CLUSTER = Kind("nvidia.com/v1alpha1", "GPUCluster")
ADMISSION_POLICY = Kind("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy")
ADMISSION_POLICY_BINDING = Kind(ADMISSION_POLICY.api_version, "ValidatingAdmissionPolicyBinding")
