import pytest

from gpusteward.controllers.operands.drift import drift
from gpusteward.controllers.operands.owned import keep_our_fields
from tests.controllers.operands.builders import allow_admin_access, manifests_of
from tests.manifests.case import all_cases, own_objects
from tests.support.objects import is_servable, open_crd


def test_no_rendered_object_differs_from_what_the_api_server_makes_of_it(cluster):
    cluster.create_crds([open_crd("ServiceMonitor", "monitoring.coreos.com")])
    allow_admin_access(cluster)
    objects = [obj for case in all_cases() if case.startswith("operands/") for obj in own_objects(case).values()]

    for obj in filter(is_servable, objects):
        stored = keep_our_fields(cluster.client.apply(obj, dry_run=True))
        for live in (stored, stored | {"ourFields": None}):
            assert (found := drift(live, obj)) is None, found.diff()


@pytest.mark.parametrize(
    ("typed", "other"), [("0.1m", "2m"), ("1e3", "1Ki"), ("1.5Gi", "1.5G"), (2, "2001m"), (".5", 5)]
)
def test_an_amount_is_compared_by_its_value(cluster, typed, other):
    def with_amount(amount):
        return manifests_of("NVIDIADriver", {"resources": {"limits": {"memory": amount}}})[-1]

    stored = keep_our_fields(cluster.client.apply(with_amount(typed), dry_run=True))
    assert drift(stored, with_amount(typed)) is None
    assert drift(stored, with_amount(other)).changes_pods
