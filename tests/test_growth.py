import random
import re

import pytest

from benchmarks.growth import growth
from benchmarks.soak import ALLOWED_GROWTH
from gpusteward_render.charts import CHECKOUT
from gpusteward_sandbox.controller import ALLOCATOR

SECONDS = range(1800)


@pytest.mark.parametrize("seed", range(20))
def test_descriptors_that_come_and_go_are_no_leak_and_one_more_a_minute_is(seed):
    dice = random.Random(seed)
    noise = [dice.randint(55, 62) + 20 * (dice.random() < 0.1) for _ in SECONDS]
    leak = [count + second // 60 for second, count in enumerate(noise)]
    assert growth(noise) <= ALLOWED_GROWTH["descriptors"] < growth(leak)


@pytest.mark.parametrize("at", [100, 700, 1000, 1700])
def test_one_step_is_no_leak_and_does_not_hide_one(at):
    step = [75 + 15 * (second > at) for second in SECONDS]
    leak = [mib + second / 300 for second, mib in enumerate(step)]
    assert growth(step) <= ALLOWED_GROWTH["RSS, MiB"] < growth(leak)


def test_memory_is_measured_with_the_allocator_of_the_image():
    settings = re.findall(r"(GLIBC_TUNABLES)=(\S+)", (CHECKOUT / "Dockerfile").read_text())
    assert dict(settings) == ALLOCATOR
