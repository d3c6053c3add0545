"""The base class of the JSON records that we store in annotations and ConfigMaps."""

import hashlib
import json
import time
from collections.abc import Callable
from functools import lru_cache
from typing import Any, Self, cast

from pydantic import BaseModel, ConfigDict, ValidationError

from gpusteward.runtime.kube.objects import Obj
from gpusteward_render.errors import InputError


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    @classmethod
    def read(cls, text: str) -> Self:
        """Parses stored JSON. Raises InputError with the first validation error."""
        return cast(Self, _reader(int(time.monotonic() // 60))(cls, text))

    @classmethod
    def parse(cls, data: Obj) -> Self:
        return cls.read(json.dumps(data))

    def but(self, **changes: Any) -> Self:
        """A copy with these fields changed."""
        return self.model_copy(update=changes)

    def as_notes(self) -> Obj:
        return self.model_dump(mode="json", exclude_defaults=True)

    def stored(self) -> str:
        return self.model_dump_json(exclude_defaults=True)


def digest(*parts: object, length: int = 10) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:length]


@lru_cache(1)
def _reader(minute: int) -> Callable[[type[Record], str], Record]:
    """A caching parser, since decisions reread the same records. It is replaced each minute to free old records."""
    return lru_cache(4096)(_read)


def _read(model: type[Record], text: str) -> Record:
    try:
        return model.model_validate_json(text)
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, fault["loc"]))
        raise InputError(f"{where}: {fault['msg']}" if where else fault["msg"]) from None
