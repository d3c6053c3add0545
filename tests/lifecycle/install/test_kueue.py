import pytest

from gpusteward_sandbox.kueue import install_kueue_api, simulated_kueue
from tests.disruption import beside_kueue


@pytest.mark.slow
def test_install_and_doctor_name_kueue_and_the_fix_works(bare):
    install_kueue_api(bare)
    with simulated_kueue(bare) as kueue:
        beside_kueue.install_and_doctor_name_kueue_and_the_fix_works(bare, kueue)
