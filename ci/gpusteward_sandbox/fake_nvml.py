"""Takes the place of NVML's calls in the agent's child process. The constants and types stay nvidia-ml-py's own."""

import json
import signal
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import pynvml

Obj = dict[str, Any]


def install(answers: Path) -> None:
    """The file has a list of GPUs. One with `error` returns that code from every call, and one with `hangs` hangs."""
    gpus: list[Obj] = json.loads(answers.read_text())

    def answering(field: str, shape: Callable[..., Any] = lambda value: value) -> Callable[..., Any]:
        def call(gpu: Obj, *more: Any) -> Any:
            if gpu.get("hangs"):
                signal.pause()
            if "error" in gpu or field not in gpu:
                raise pynvml.NVMLError(gpu.get("error", pynvml.NVML_ERROR_NOT_SUPPORTED))
            return shape(gpu[field], *more)

        return call

    def field_values(action: int, _fields: list[int]) -> list[SimpleNamespace]:
        return [SimpleNamespace(nvmlReturn=0, value=SimpleNamespace(uiVal=action))]

    def fill_fabric(fields: dict[str, int], pointer: Any) -> None:
        for name, value in fields.items():
            setattr(pointer._obj, name, value)

    calls = {
        "Count": lambda: len(gpus),
        "HandleByIndex": gpus.__getitem__,
        "PciInfo": answering("bdf", lambda bdf: SimpleNamespace(busId=f"0000{bdf.upper()}")),
        "UUID": answering("uuid"),
        "Serial": answering("serial"),
        "FieldValues": answering("action", field_values),
        "RemappedRows": answering("remapped"),
        "RetiredPagesPendingStatus": answering("retiring"),
        "MigMode": answering("mig", lambda mode: [mode, mode]),
        "GpuFabricInfoV": answering("fabric", fill_fabric),
        "NvLinkState": answering("links", lambda count, link: link < count),
    }
    for name, call in {
        "Init": lambda: None,
        "Shutdown": lambda: None,
        **{f"DeviceGet{n}": c for n, c in calls.items()},
    }.items():
        assert hasattr(pynvml, f"nvml{name}"), name
        setattr(pynvml, f"nvml{name}", call)
