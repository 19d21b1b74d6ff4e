import importlib.util
import shutil

import numpy as np
import pytest
from PIL import Image

from detector.runtime import Network
from detector.training.truth import Region
from tests.helpers import SAMPLES, need, write


@pytest.fixture
def torch():
    need(importlib.util.find_spec("torch"), "the train extra")
    return importlib.import_module("torch")


def test_the_8_bit_graph_follows_the_network(torch, tmp_path):
    from detector.training.network.architecture import DescriptorNetwork
    from detector.training.network.export import export

    torch.manual_seed(0)
    pixels = np.stack(
        [
            np.asarray(Image.open(SAMPLES / name).resize((160, 96)))
            for name in ("meme.jpg", "menu.jpg")
        ]
    )
    network = DescriptorNetwork()
    for _ in range(30):
        network(torch.from_numpy(pixels))
    export(network, pixels, tmp_path / "network.onnx")
    expected = network(torch.from_numpy(pixels)).detach().numpy().transpose(0, 2, 3, 1)
    errors = Network(tmp_path / "network.onnx")(pixels) - expected
    assert errors.std() < 0.1 * expected.std(axis=(0, 1, 2)).mean()


def test_a_resumed_training_equals_an_unbroken_one(torch, tmp_path, monkeypatch):
    need(shutil.which("fc-list"), "fontconfig")
    from detector.training.network import crops, fit
    from detector.training.network.corpus import Photo

    monkeypatch.setattr(crops, "_SCRIPT_SHARES", {"latin": 1})
    monkeypatch.setattr(fit, "ROUND", 2)
    monkeypatch.setattr(fit, "_MINED_PHOTOS", 2)
    image = Image.open(SAMPLES / "coffee.jpg")
    photos = [Photo(SAMPLES, "plain", np.array(image), [], True)]
    regions = [Region(write(image, "Morning coffee", (30, 30), fill="white"))]
    photos += [Photo(SAMPLES, "text", np.array(image), regions, kind) for kind in (True, False)]

    def train(name):
        (tmp_path / name).mkdir(exist_ok=True)
        phases = tuple(phase._replace(steps=4) for phase in fit.PHASES)
        return fit.fit(
            crops.CropSampler(photos, 0, 9), tmp_path / name, 0, False, phases
        ).state_dict()

    whole, mine = train("whole"), fit._mine
    monkeypatch.setattr(
        fit, "_mine", lambda *a: 1 / 0 if (tmp_path / "broken/phase2.pt").exists() else mine(*a)
    )
    with pytest.raises(ZeroDivisionError):
        train("broken")
    monkeypatch.setattr(fit, "_mine", mine)
    assert all(torch.equal(whole[name], value) for name, value in train("broken").items())
