"""Two small things that we do without `kubernetes`, because importing it is costly. They must agree with it."""

import math
from itertools import product

from kubernetes.utils import parse_quantity
from kubernetes.utils.keepalive import tcp_keepalive_socket_options

from gpusteward.runtime.kube.transport import Trust, pool_for
from gpusteward_render.quantities import thousandths


def test_connections_have_the_same_keep_alive():
    ours = pool_for(None, Trust()).connection_pool_kw["socket_options"]
    assert sorted(ours) == sorted(tcp_keepalive_socket_options())


def test_quantities_have_the_same_value():
    numbers = ("0", "1", "+7", "-3", "1.5", ".25", "2.", "4000")
    suffixes = ("", *"numkMGTPE", *(f"{prefix}i" for prefix in "KMGTPE"), "e3", "E-2")
    for quantity in map("".join, product(numbers, suffixes)):
        assert thousandths(quantity) == math.ceil(parse_quantity(quantity) * 1000), quantity
