"""What a snapshot stores instead of a secret, so that a later run can tell whether the secret has changed."""

import hashlib
import json
import os
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, Self

from pydantic import Field

from gpusteward.reports.review.masking.mask import Secret
from gpusteward.reports.review.masking.names import MARKER
from gpusteward_render.api.base import Model
from gpusteward_render.errors import InputError

KEY_VARIABLE = "GPUSTEWARD_SNAPSHOT_KEY"
# scrypt's cost: 32 MiB, and about a tenth of a second. Stored snapshots depend on it.
_COST = 2**15


class Fingerprints(Model):
    """Salted, slow hashes, as for stored passwords. If `keyed`, testing a guess also needs the key."""

    salt: str = Field(pattern="^[0-9a-f]{32}$")
    keyed: bool = False

    @classmethod
    def following(cls, earlier: Self | None) -> Self:
        """Keeps the earlier salt, so that a rerun changes no file. A keyed snapshot stays keyed if the key is unset."""
        keyed = bool(os.environ.get(KEY_VARIABLE) or (earlier and earlier.keyed))
        return earlier if earlier and earlier.keyed == keyed else cls(salt=os.urandom(16).hex(), keyed=keyed)

    def of(self, secret: Secret) -> str:
        key = os.environ.get(KEY_VARIABLE, "") if self.keyed else ""
        if self.keyed and not key:
            raise InputError(f"the snapshot was written with a key; set {KEY_VARIABLE} to it")
        return _fingerprint(json.dumps([key, secret]), self.salt)

    def restored(self, value: Any, candidates: Iterable[Secret]) -> Any:
        """The value with each fingerprint replaced by the candidate that matches it, if any."""
        return _restored(value, {self.of(secret): secret for secret in candidates if not MARKER.search(str(secret))})


@lru_cache(maxsize=1024)
def _fingerprint(text: str, salt: str) -> str:
    digest = hashlib.scrypt(text.encode(), salt=bytes.fromhex(salt), n=_COST, r=8, p=1, maxmem=2**26, dklen=8)
    return f"(hidden:{digest.hex()})"


def _restored(value: Any, known: dict[str, Secret]) -> Any:
    if isinstance(value, dict):
        return {_restored(key, known): _restored(item, known) for key, item in value.items()}
    if isinstance(value, list):
        return [_restored(item, known) for item in value]
    if not isinstance(value, str):
        return value
    return known[value] if value in known else MARKER.sub(lambda found: str(known.get(found[0], found[0])), value)
