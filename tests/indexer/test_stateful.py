import pytest

from benchmarks.stateful import Simulation
from indexer.job import changes
from indexer.job.writer import Writer


def test_an_index_agrees_with_a_plain_model(tmp_path, database_url):
    simulation = Simulation(tmp_path, seed=bool(database_url), database_url=database_url)
    simulation.run(100 if database_url else 300)
    assert simulation.taken["jobs killed"]


@pytest.mark.parametrize(
    ("owner", "name"), [(changes, "_vanished_folder"), (Writer, "delete_files")]
)
def test_the_model_catches_a_lost_or_lingering_file(tmp_path, monkeypatch, owner, name):
    monkeypatch.setattr(owner, name, lambda *_: 0)
    simulation = Simulation(tmp_path, seed=0)
    simulation.add()
    simulation.update(["a", "b"])
    simulation.unmount()
    simulation.delete()
    with simulation.index, pytest.raises(AssertionError):
        simulation.update([])
