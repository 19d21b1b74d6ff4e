"""Training of the small recogniser: `python -m detector.training.recognition`."""
