"""Which names indicate a secret, and which values only say where one is."""

import re
from functools import lru_cache

HIDDEN = "(hidden)"
# A hidden value that can still be told from another. It is never printed.
MARKER = re.compile(r"\(hidden:[0-9a-f]{16}\)")

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
# These patterns match the words of a name, in lower case with a space between them.
_CREDENTIAL = re.compile(
    r"passw(or)?d|pass ?(phrase|code)|secret\b|token\b|credential|authorization|cookie"
    r"|\b(pwd|pw|creds?|auth|bearer|psk|pat|community)$|(?<!by)(?<!com)pass\b(?! ?through)|activation ?key|reg ?code"
    r"|(api|access|private|licen[cs]e|secret|account|auth|client|encryption|signing|shared|master|routing|ssh|tls) ?key"
    r"|dockerconfigjson|dockercfg|^id (rsa|ecdsa|ed)$"
)
_ONLY_DESCRIBES_A_SECRET = re.compile(
    r"\b(names?|namespace|refs?|file|path|dir|env|type|mode|url|uri|endpoint|seconds|ttl|timeout|length|enabled?"
    r"|required|stdin|policy|helper|sh|py)$|\b(pull|existing|tls|cert) secret$|\bautomount\b|^no |^pwd$"
)
# A bare `key` is a selector's or a taint's, and so is `topologyKey`. In a variable's name it is seldom harmless.
_KEY_VARIABLE = re.compile(
    r"(?:API|AUTH|ACCESS|CLIENT)_(?:TOKENS|SECRETS)|KEY|[A-Z0-9_]+(?<!PUBLIC)(?<!LABEL)(?<!TAINT)(?<!TOPOLOGY)_KEY"
)
_VARIABLE = r"(?:\$\(\w+\)|\$\{\w+\}|\$[A-Z_][A-Z0-9_]*|\$\d|\$?\{\{[^{}]*\}\}|\$\((?:cat |<)[^()]*\))"
_REFERENCE = re.compile(
    rf"(?:Bearer |Basic )?{_VARIABLE}(?::{_VARIABLE})?"
    r"|/(?:etc|run|var|tmp|mnt|opt|home|root|dev|secrets?)/[-\w./]+"
    rf"|(?i:true|false|null|none)|\{{\}}|\[\]|{re.escape(HIDDEN)}|"
)


@lru_cache(maxsize=4096)
def is_credential(name: str) -> bool:
    """Whether a variable, field, flag, header or file holds a secret: `BMC_PASSWORD` does, `secretName` does not."""
    name = name.rpartition("/")[2]
    words = " ".join(_WORD.findall(name)).lower()
    return bool(
        (_CREDENTIAL.search(words) or _KEY_VARIABLE.fullmatch(name)) and not _ONLY_DESCRIBES_A_SECRET.search(words)
    )


def is_reference(value: str) -> bool:
    """Whether the value is empty or only points to a secret, as `$(BMC_PASSWORD)` and a mounted file do."""
    return bool(_REFERENCE.fullmatch(value))
