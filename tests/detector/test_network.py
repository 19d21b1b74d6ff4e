import shutil

import numpy as np
import pytest
from PIL import Image

from detector.common.runtime import Network
from detector.training.network.corpus import Photo
from detector.training.network.review import reviewed
from detector.training.truth import Region
from detector.word_table import NETWORK_FILES, PROPOSAL_FILE, SHIPPED_MODEL
from tests.helpers import SAMPLES, iou, need, write


@pytest.mark.parametrize("kind", ["DescriptorNetwork", "VerifierNetwork"])
def test_the_8_bit_graph_follows_the_network_and_gives_it_back(torch, tmp_path, kind):
    from detector.training.loop.export import export, restore
    from detector.training.network import architecture

    torch.manual_seed(0)
    pixels = np.stack(
        [
            np.asarray(Image.open(SAMPLES / name).resize((160, 96)))
            for name in ("meme.jpg", "menu.jpg")
        ]
    )
    network = getattr(architecture, kind)()
    for _ in range(30):
        network(torch.from_numpy(pixels))
    export(network, pixels, tmp_path / "network.onnx")
    expected = network(torch.from_numpy(pixels)).detach().numpy().transpose(0, 2, 3, 1)
    errors = Network(tmp_path / "network.onnx")(pixels) - expected
    assert errors.std() < 0.1 * expected.std(axis=(0, 1, 2)).mean()
    restore(network := getattr(architecture, kind)(), pixels, tmp_path / "network.onnx")
    errors = network(torch.from_numpy(pixels)).detach().numpy().transpose(0, 2, 3, 1) - expected
    assert errors.std() < 0.1 * expected.std(axis=(0, 1, 2)).mean()


def test_text_that_the_teacher_missed_is_marked_to_be_ignored():
    image = Image.open(SAMPLES / "coffee.jpg")
    known = Region(write(image, "Morning coffee", (30, 30), fill="white"))
    plain = Photo(SAMPLES, "plain", np.array(image), [known], True)
    missed = write(image, "Sugar", (60, 300), fill="white")
    photos = [plain, Photo(SAMPLES, "text", np.array(image), [known], True)]
    same, revised = reviewed(photos, SHIPPED_MODEL / PROPOSAL_FILE)
    assert len(same.regions) == 1
    assert [region.ignore for region in revised.regions] == [False, True]
    assert iou(revised.regions[1].polygon, missed) > 0.4


def test_a_resumed_training_equals_an_unbroken_one(torch, tmp_path, monkeypatch):
    need(shutil.which("fc-list"), "fontconfig")
    from detector.training.loop import fit
    from detector.training.network import __main__ as retraining
    from detector.training.network import crops, proposal_recipe, verifier_recipe

    monkeypatch.setattr(crops, "SCRIPT_SHARES", {"latin": 1})
    monkeypatch.setattr(crops, "_TYPESET_BLOCKS", 3)
    monkeypatch.setattr(fit, "ROUND", 2)
    monkeypatch.setattr(proposal_recipe, "_MINED_PHOTOS", 2)
    monkeypatch.setattr(retraining, "PHASES", [p._replace(steps=4) for p in retraining.PHASES])
    for name, value in {"STEPS": 4, "BATCH": 8, "_MINED_PLACES": 8}.items():
        monkeypatch.setattr(verifier_recipe, name, value)
    image = Image.open(SAMPLES / "coffee.jpg")
    photos = [Photo(SAMPLES, "plain", np.array(image), [], True)]
    regions = [Region(write(image, "Morning coffee", (30, 30), fill="white"))]
    photos += [Photo(SAMPLES, "text", np.array(image), regions, kind) for kind in (True, False)]

    def train(name):
        (work := tmp_path / name).mkdir(exist_ok=True)
        retraining.train_proposal(photos, work, 0, False)
        retraining.train_verifier(photos, work, 0, False)
        return [(work / file).read_bytes() for file in NETWORK_FILES]

    whole, save = train("whole"), torch.save
    for checkpoint in ("phase2.pt", "closer.pt"):
        begun = (tmp_path / "broken" / checkpoint).exists
        with monkeypatch.context() as patch:
            patch.setattr(torch, "save", lambda *a, begun=begun: 1 / 0 if begun() else save(*a))
            with pytest.raises(ZeroDivisionError):
                train("broken")
    assert train("broken") == whole
