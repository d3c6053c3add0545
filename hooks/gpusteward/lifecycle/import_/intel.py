"""Where one of Intel's fields, or the lack of it, means something else in our API."""

from collections.abc import Iterator
from typing import Any

from gpusteward.lifecycle.import_.fields import FieldAdvice
from gpusteward.lifecycle.import_.report import ImportNotes
from gpusteward.runtime.kube.objects import dig
from gpusteward_render.api.kinds.gpurecoveryplan import GPURecoveryPlanSpec
from gpusteward_render.errors import InputError

_WIDER = "the plan covers every GPU with its deviceId, so narrow it with nodeSelector if need be"
_NO_CHECK = "gpusteward does not ask a registry about an image before it runs it"
ADVICE = FieldAdvice(
    {
        "spec.subDeviceId": _WIDER,
        "spec.subVendorId": _WIDER,
        "spec.skipImageVerification": _NO_CHECK,
        "spec.xpuSmi.insecureSkipTLSVerify": _NO_CHECK,
        "spec.firmware.source.containerSource.insecureSkipTLSVerify": _NO_CHECK,
    }
)


def without_one_shot_approvals(spec: Any, notes: ImportNotes) -> Any:
    """Intel's operator marks an approval as spent only in the live object, maybe after the import. So none is safe."""
    approvals = dig(spec, "approvals")
    if not isinstance(approvals, list):
        return spec
    standing = []
    for index, approval in enumerate(approvals):
        path = f"spec.approvals[{index}]" + (f" ({name})" if (name := dig(approval, "id")) else "")
        if dig(approval, "consumed", default=False) is not False:
            notes.left_out(path, "it is spent")
        elif dig(approval, "persistent") is not True or dig(approval, "eventId"):
            notes.left_out(path, "it is for one use and may have been spent; approve again if the fault is still there")
        else:
            standing.append(approval)
    return spec | {"approvals": standing}


def differences(spec: GPURecoveryPlanSpec) -> Iterator[str]:
    """The ways in which the imported plan behaves differently. Raises InputError if it cannot work."""
    if not spec.device_id:
        raise InputError("spec.deviceId is missing")
    if any(approval.selector is None for approval in spec.approvals):
        raise InputError("spec.approvals: a persistent approval needs a selector")
    if spec.approvals:
        yield "its standing approvals act once it is applied: delete Intel's plan first, or both would reset a GPU"
    if "max_unavailable" not in spec.model_fields_set:
        yield f"spec.maxUnavailable is {spec.max_unavailable} when left out, where Intel's operator has no limit"
    if "default_reset_type" not in spec.model_fields_set:
        yield f"spec.defaultResetType is {spec.default_reset_type} when left out"
    if not spec.xpu_smi.image:
        yield "spec.xpuSmi.image is not set, and no reset runs without it"
    if spec.firmware and not spec.firmware.source.container_source:
        yield "spec.firmware.source.volumeSource is used for a reflash, where Intel's operator ignores it"
