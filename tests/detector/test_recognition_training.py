"""The parts of the recogniser's training that need no data."""

import numpy as np
import pytest

from detector.common.runtime import Network
from detector.recognition.language import LetterModel
from detector.recognition.settings import NETWORK, SHIPPED
from detector.recognition.strips import cells, standardised
from tests.helpers import sign

torch = pytest.importorskip("torch")


def test_occupancy_gives_the_gradient_of_ctc():
    from detector.training.recognition.alignment import occupancy

    logits = torch.randn(30, 6, generator=torch.Generator().manual_seed(0), requires_grad=True)
    spans, classes = np.array([[0, 12, 4], [12, 18, 3]]), np.array([[1, 2, 2, 5], [3, 3, 3, 0]])
    for (first, columns, length), labels in zip(spans, classes, strict=True):
        scores, target = (
            logits[first : first + columns].log_softmax(1),
            torch.tensor(labels[:length]),
        )
        torch.nn.functional.ctc_loss(scores, target, (columns,), (length,), 0, "sum").backward()
    probabilities = logits.detach().softmax(1).numpy()
    shares = occupancy(probabilities, spans, classes, classes)
    assert probabilities - shares == pytest.approx(logits.grad.numpy(), abs=1e-4)


@pytest.mark.filterwarnings("ignore:`torch.jit.script_method`")  # PyTorch's own, on import.
def test_training_can_go_on_from_the_shipped_weights(tmp_path):
    from detector.training.loop.export import export, restore
    from detector.training.recognition.architecture import LineNetwork

    ribbon = cells(standardised(np.asarray(sign().convert("L"))[52:84]))
    restore(network := LineNetwork(), ribbon, SHIPPED / NETWORK)
    export(network, ribbon, tmp_path / NETWORK)
    before, after = (Network(f / NETWORK)(ribbon).argmax(-1) for f in (SHIPPED, tmp_path))
    assert np.count_nonzero(before) >= len("Harbour Street")
    assert np.mean(before == after) > 0.95


def test_the_letter_model_prefers_what_it_counted(tmp_path):
    pytest.importorskip("wordfreq")
    from detector.training.recognition.ngrams import counted

    np.save(path := tmp_path / "letters.npy", counted([("water", 900), ("watch", 100), ("אב", 99)]))
    cost = LetterModel(path).cost
    assert np.exp([-cost(" wate"), -cost(" watc")]) == pytest.approx([0.9, 0.1], rel=0.2)
    assert cost(" בא") < 0.2 < 4 < cost(" watz")
