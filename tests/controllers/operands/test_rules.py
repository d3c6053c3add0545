import re

import yaml

from gpusteward_render.charts import main_chart
from tests.controllers.operands.builders import rights_in, rights_of
from tests.manifests.case import all_cases, rendered

GRANTS = yaml.safe_load(re.sub(r"\{\{.*\}\}", "name", (main_chart() / "rules" / "operands.yaml").read_text()))


def rights(grants):
    scopes = {"cluster": "cluster", "operand": "namespace", "release": "namespace"}
    return {right for grant in grants for right in rights_in(scopes[grant["scope"]], grant["rules"])}


def test_the_permissions_that_exist_only_to_be_granted_are_exactly_those_of_the_operands():
    cases = (list(rendered(name).objects.values()) for name in all_cases() if name.startswith("operands/"))
    assert rights(g for g in GRANTS if g.get("onlyToGrant")) == {right for case in cases for right in rights_of(case)}


def test_there_is_no_escalation_no_wildcard_and_no_secret():
    words = {word for right in rights(GRANTS) for word in right}
    assert not words & {"escalate", "bind", "impersonate", "*", "secrets"}
