"""The names of the spotter's files. Apart from their readers, which are slow to import."""

from pathlib import Path

STAGE = "spot"
SHIPPED = Path(__file__).parent / "shipped"
FRAME_NETWORK, LETTER_NETWORK, LEXICON = "frames.onnx", "letters.onnx", "lexicon.txt"
COARSE, CENTROIDS, SETTINGS = "coarse.npy", "centroids.npy", "settings.json"
MODEL_FILES = FRAME_NETWORK, LETTER_NETWORK, LEXICON, COARSE, CENTROIDS, SETTINGS

DERIVED = "spotting"
"""In an index, the folder of what can be made again from its grids."""
VERDICTS, HAND, LOCK = "verdicts.jsonl", "spotter.npz", "spotter.lock"
"""In an index, what its user taught it. Further hands are `spotter-2.npz` and so on."""
