"""Has the API server evaluate the rules that only it can, such as CEL, without storing anything.

The server validates the defaults in a CRD's schema. So we send it a schema with the rule, and with the values to check
as a default: one dry run then answers for many values. The schema also has a control default that always fails. That
failure proves that the server did evaluate rules, and ensures that no server could ever accept the schema.
"""

import json
import re
from collections.abc import Sequence
from typing import Any

from gpusteward.lifecycle.crds.schema_changes import (
    EMBEDDED,
    INT_OR_STRING,
    LIST_TYPE,
    MAP_KEYS,
    OPEN,
    RULES,
    cel_rule,
    reduced,
)
from gpusteward.runtime.kube.client import Client
from gpusteward.runtime.kube.errors import ApiError
from gpusteward.runtime.kube.kinds import Ref
from gpusteward.runtime.kube.objects import Obj, pick

_BROKEN = "gpusteward-probe-broken"
_CONTROL = {"type": "integer", "default": 0, RULES: [{"rule": "self != 0", "message": _BROKEN}]}
# The keywords that decide a value's type in CEL. Others are left out, since the server runs no CEL after one fails.
_SHAPE = {"type", "nullable", OPEN, EMBEDDED, INT_OR_STRING, LIST_TYPE, MAP_KEYS}
_TYPED_FORMATS = ("byte", "date", "date-time", "duration")
_MAX_BYTES = 2**20
_ABOUT_A_VALUE = re.compile(r"properties\[values\]\.default[.\[]v(\d+)")


class Probe:
    def __init__(self, client: Client, crd: Obj) -> None:
        self._client = client
        self._crd = crd
        self._unanswerable: set[str] = set()

    def ask(self, schema: Obj, rule: str, values: Sequence[Any]) -> list[bool | None]:
        """For each value, whether this rule of the schema holds. None is "cannot tell"."""
        rules = [pick(r, "rule", "optionalOldSelf") for r in schema.get(RULES) or () if cel_rule(r) == rule]
        if rules:
            question = reduced(schema, _is_shape) | {RULES: [rules[0] | {"message": _BROKEN}]}
        elif rule in ("format", "pattern"):
            question = {"type": "string", rule: schema[rule]}
        else:
            return [None] * len(values)
        texts = [json.dumps(_without_metadata(value) if schema.get(EMBEDDED) else value) for value in values]
        answers = self._answers(question, list(dict.fromkeys(texts)))
        return [answers.get(text) for text in texts]

    def _answers(self, question: Obj, texts: list[str]) -> dict[str, bool]:
        key = json.dumps(question)
        if not texts or key in self._unanswerable:
            return {}
        errors = self._errors(question, texts) if len(texts) == 1 or sum(map(len, texts)) <= _MAX_BYTES else None
        if errors is None and len(texts) == 1:
            self._unanswerable.add(key)
            return {}
        if errors is None:
            half = len(texts) // 2
            return self._answers(question, texts[:half]) | self._answers(question, texts[half:])
        if RULES in question and (masking := {index for index, error in errors.items() if _BROKEN not in error}):
            return self._answers(question, [text for index, text in enumerate(texts) if index not in masking])
        return {text: index not in errors for index, text in enumerate(texts)}

    def _errors(self, question: Obj, texts: Sequence[str]) -> dict[int, str] | None:
        """The server's error messages, by the index of the value. None if it did not evaluate every value."""
        default = {f"v{index}": json.loads(text) for index, text in enumerate(texts)}
        values = {"type": "object", "additionalProperties": question, "default": default}
        schema = {"openAPIV3Schema": {"type": "object", "properties": {"control": _CONTROL, "values": values}}}
        versions = [pick(v, "name", "served", "storage") | {"schema": schema} for v in self._crd["spec"]["versions"]]
        causes = []
        try:
            self._client.patch(Ref.of(self._crd), {"spec": {"versions": versions}}, dry_run=True)
        except ApiError as error:
            if error.code not in (400, 403, 413, 422):
                raise
            causes = [(cause.get("field", ""), cause.get("message", "")) for cause in error.details.get("causes", ())]
        errors = {}
        for field, message in causes:
            about = _ABOUT_A_VALUE.search(field)
            if about and "cost budget" not in message and "cost limit" not in message:
                errors[int(about[1])] = message
            elif "properties[values].default" in field:
                return None
        return errors if any("properties[control]" in field and _BROKEN in text for field, text in causes) else None


def _is_shape(keyword: str, value: Any) -> bool:
    return keyword in _SHAPE or (keyword == "format" and value in _TYPED_FORMATS)


def _without_metadata(resource: Obj) -> Obj:
    # A CEL rule can see only these fields of the metadata.
    return resource | {"metadata": pick(resource.get("metadata"), "name", "generateName")}
