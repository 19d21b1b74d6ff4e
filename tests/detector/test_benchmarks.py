import pytest

from benchmarks.ranking import cheapest_equal

PEERS = {"defaults": (240, 0.975), "640": (140, 0.968), "544": (101, 0.941)}


@pytest.mark.parametrize(("ours", "setting"), [(0.969, "640"), (0.94, "544"), (0.99, "defaults")])
def test_we_are_compared_with_the_peers_cheapest_setting_of_equal_quality(ours, setting):
    assert cheapest_equal(PEERS, ours) == setting
