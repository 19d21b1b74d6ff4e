"""ONNX Runtime on one thread: we get parallelism from workers, one image each."""

from pathlib import Path

import onnxruntime

from detector.common.arrays import Array


class Network:
    """A network with one input and one output. Any number of threads may call it at once."""

    def __init__(self, path: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        # Memory plans are kept for each input shape, and images come in endless shapes.
        options.enable_mem_pattern = False
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        self._input = self._session.get_inputs()[0].name

    def __call__(self, batch: Array) -> Array:
        output: Array = self._session.run(None, {self._input: batch})[0]
        return output
