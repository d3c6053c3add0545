"""Asks NVML about each GPU, and prints the answers as JSON. It only reads.

NVML can hang, and keeps a GPU open while it is loaded. So this runs as a process of its own, and imports little.
"""

import ctypes
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pynvml

_LIBRARY = "libnvidia-ml.so.1"
_FOLDERS = ("usr/lib/x86_64-linux-gnu", "usr/lib/aarch64-linux-gnu", "usr/lib64", "usr/lib", "usr/local/lib", "lib64")
# The roots of a driver container, of a driver on the host, and of GKE's driver.
_DRIVER_ROOTS = ("run/nvidia/driver", "", "home/kubernetes/bin/nvidia")
_DRIVER_READY_FILE = "run/nvidia/validations/driver-ready"
_FATAL = {pynvml.NVML_ERROR_GPU_IS_LOST: "lost", pynvml.NVML_ERROR_GPU_NOT_FOUND: "lost"}
_FATAL |= {pynvml.NVML_ERROR_RESET_REQUIRED: "needs-reset"}


def library_in(host: Path) -> Path | None:
    noted = (host / _DRIVER_READY_FILE).read_text().split() if (host / _DRIVER_READY_FILE).is_file() else []
    roots = (line.partition("=")[2].lstrip("/") for line in noted if line.startswith("NVIDIA_DRIVER_ROOT="))
    places = (host / root / folder / _LIBRARY for root in (*roots, *_DRIVER_ROOTS) for folder in _FOLDERS)
    return next((place for place in places if place.exists()), None)


def ask_all() -> list[dict[str, Any]]:
    pynvml.nvmlInit()
    try:
        return [_ask(index) for index in range(pynvml.nvmlDeviceGetCount())]
    finally:
        pynvml.nvmlShutdown()


def _ask(index: int) -> dict[str, Any]:
    answers: dict[str, Any] = {}

    def put(name: str, question: Callable[[], Any]) -> None:
        """Stores one answer. Most errors only mean that the GPU or its driver lacks the feature."""
        try:
            answers[name] = question()
        except pynvml.NVMLError as error:
            answers.update({"error": _FATAL[error.value]} if error.value in _FATAL else {})

    put("handle", lambda: pynvml.nvmlDeviceGetHandleByIndex(index))
    if (gpu := answers.pop("handle", None)) is None:
        return answers
    put("bdf", lambda: pynvml.nvmlDeviceGetPciInfo(gpu).busId.lower()[-12:])
    put("uuid", lambda: pynvml.nvmlDeviceGetUUID(gpu))
    put("serial", lambda: pynvml.nvmlDeviceGetSerial(gpu))
    put("action", lambda: _recovery_action(gpu))
    put("remap", lambda: [bool(flag) for flag in pynvml.nvmlDeviceGetRemappedRows(gpu)[2:]])
    put("retiring", lambda: bool(pynvml.nvmlDeviceGetRetiredPagesPendingStatus(gpu)))
    put("mig", lambda: bool(pynvml.nvmlDeviceGetMigMode(gpu)[0]))
    put("fabric", lambda: _has_fabric_failed(gpu))
    for link in range(pynvml.NVML_NVLINK_MAX_LINKS):
        put("links", lambda link=link: answers.get("links", 0) + bool(pynvml.nvmlDeviceGetNvLinkState(gpu, link)))  # type: ignore[misc]
    return answers


def _recovery_action(gpu: Any) -> int:
    (field,) = pynvml.nvmlDeviceGetFieldValues(gpu, [pynvml.NVML_FI_DEV_GET_GPU_RECOVERY_ACTION])
    if field.nvmlReturn != pynvml.NVML_SUCCESS:
        raise pynvml.NVMLError(field.nvmlReturn)
    return int(field.value.uiVal)


def _has_fabric_failed(gpu: Any) -> bool:
    """Whether the GPU has failed to join its NVLink fabric."""
    info = pynvml.c_nvmlGpuFabricInfo_v3_t()
    pynvml.nvmlDeviceGetGpuFabricInfoV(gpu, ctypes.byref(info))
    is_complete = info.state == pynvml.NVML_GPU_FABRIC_STATE_COMPLETED
    is_unhealthy = info.healthSummary == pynvml.NVML_GPU_FABRIC_HEALTH_SUMMARY_UNHEALTHY
    return bool(is_complete and (info.status != pynvml.NVML_SUCCESS or is_unhealthy))


def main(host: Path) -> None:
    try:
        # Once it is loaded, pynvml's own search by name finds it.
        if library := library_in(host):
            ctypes.CDLL(str(library))
        print(json.dumps({"gpus": ask_all()}))
    except (OSError, pynvml.NVMLError) as error:
        print(json.dumps({"trouble": f"NVML cannot be used: {error}"[:200]}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
