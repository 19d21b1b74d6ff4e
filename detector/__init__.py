"""Pixels to visual words to text lines; the models and their training."""

import os

# ONNX Runtime reports to its makers unless this is set before it loads. Every process that runs
# our code, a worker too, imports this package first.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
