"""A trained network as an 8-bit ONNX graph, which runs three times as fast as in floats.

ONNX Runtime's own quantiser leaves the first layer, on three channels, slower than all the rest.
"""

import functools
import itertools
import operator
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
import torch
from torch import fx, nn
from torch.fx.experimental.optimization import fuse

from detector.common.arrays import Array
from detector.training.loop import layers

# Seven bits: with eight, CPUs that lack VNNI saturate, and give other results than those with it.
_LARGEST_WEIGHT = 63
_CLIPPED_SHARE = 2e-6
_TO_CHANNELS_FIRST, _TO_CHANNELS_LAST = (0, 3, 1, 2), (0, 2, 3, 1)


class _Bytes(NamedTuple):
    """A quantised tensor of the graph, in the order that ONNX operators take its parts."""

    name: str
    scale: np.float32
    zero: np.uint8


class _Exporter(fx.Interpreter):
    """Runs the network on sample pixels, and writes each step with the range that it shows."""

    def __init__(self, network: fx.GraphModule) -> None:
        super().__init__(network)
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.result = ""
        self._written: dict[Any, _Bytes] = {}

    def run_node(self, n: fx.Node) -> Any:
        output = super().run_node(n)
        inputs = [self._written[source] for source in n.all_input_nodes]
        if n.op == "placeholder":
            scale = np.float32(layers.PIXEL_SCALE)
            zero = np.uint8(layers.PIXEL_ZERO)
            written = _Bytes("pixels", scale, zero)
        elif n.target == "head":
            self.result = self._head(inputs[0], self.submodules["head"])
            written = inputs[0]
        elif n.op == "call_module":
            layer, limits = self.submodules[str(n.target)], _limits(n, output)
            if layer.in_channels == 3:
                name = self._stem(inputs[0], layer, limits)
            else:
                name = self._convolution(inputs[0], layer, limits, n.all_input_nodes[0].target)
            written = _Bytes(name, *limits)
        elif n.target is operator.add:
            limits = _limits(n, output)
            name = self._add("QLinearAdd", *inputs[0], *inputs[1], *limits, domain="com.microsoft")
            written = _Bytes(name, *limits)
        elif n.target is layers.doubled:
            written = inputs[0]._replace(name=self._doubled(inputs[0].name))
        else:
            # The steps left are part of their neighbours: clipping to bytes is the ReLU.
            written = inputs[0]
        self._written[n] = written
        return output

    def _add(self, operation: str, *inputs: Any, **attributes: Any) -> str:
        names = []
        for value in inputs:
            if not isinstance(value, str):
                constant = onnx.numpy_helper.from_array(
                    np.asarray(value), f"c{len(self.constants)}"
                )
                self.constants.append(constant)
                value = constant.name
            names.append(value)
        name = f"{operation}{len(self.nodes)}"
        self.nodes.append(onnx.helper.make_node(operation, names, [name], name, **attributes))
        return name

    def _quantised(self, x: _Bytes, weight: Array, bias: Array, limits: Any, **shape: Any) -> str:
        scales = np.abs(weight).max(axis=(1, 2, 3)).clip(1e-5) / np.float32(_LARGEST_WEIGHT)
        integers = np.rint(weight / scales[:, None, None, None]).astype(np.int8)
        zeros = np.zeros(len(scales), np.int8)
        offsets = np.rint(bias / scales / x.scale)
        return self._add(
            "QLinearConv", *x, integers, scales, zeros, *limits, offsets.astype(np.int32), **shape
        )

    def _convolution(self, x: _Bytes, layer: nn.Conv2d, limits: Any, before: object) -> str:
        if before is layers.normalised:
            x = x._replace(name=self._add("Transpose", x.name, perm=_TO_CHANNELS_FIRST))
        padded = before is layers.padded
        pads = [int(side) + after for after in (0, padded) for side in layer.padding]
        shape: dict[str, Any] = {"strides": layer.stride, "dilations": layer.dilation, "pads": pads}
        return self._quantised(x, *_parameters(layer), limits, **shape)

    def _stem(self, x: _Bytes, layer: nn.Conv2d, limits: Any) -> str:
        """The same convolution over groups of four pixels, which fill a CPU's vectors."""
        weight, bias = _parameters(layer)
        wide: Array = np.zeros((2, len(weight), 3, 3, 8), np.float32)
        wide[0, ..., 3:6] = wide[1, ..., 5:8] = weight
        wide = wide.reshape(-1, 3, 3, 2, 4).transpose(0, 4, 1, 2, 3).reshape(-1, 12, 3, 2)
        name = self._add("Reshape", x.name, np.array([0, 0, -1, 12]))
        x = x._replace(name=self._add("Transpose", name, perm=_TO_CHANNELS_FIRST))
        name = self._quantised(x, wide, np.tile(bias, 2), limits, strides=[2, 1], pads=[1, 1, 0, 0])
        name = self._add("Transpose", name, perm=_TO_CHANNELS_LAST)
        name = self._add("Reshape", name, np.array([0, 0, -1, len(weight)]))
        return self._add("Transpose", name, perm=_TO_CHANNELS_FIRST)

    def _doubled(self, name: str) -> str:
        name = self._add("Transpose", name, perm=_TO_CHANNELS_LAST)
        shape = self._add("Mul", self._add("Shape", name), np.array([4, 8, 8, 1]))
        name = self._add("Reshape", name, np.array([0, 0, 0, 2, -1]))
        name = self._add("Transpose", name, perm=(0, 1, 3, 2, 4))
        name = self._add("Reshape", name, self._add("Div", shape, np.array(4)))
        return self._add("Transpose", name, perm=_TO_CHANNELS_FIRST)

    def _head(self, x: _Bytes, layer: nn.Conv2d) -> str:
        """In floats, since its channels differ too much in range to share one scale."""
        weight, bias = _parameters(layer)
        name = self._add("Transpose", x.name, perm=_TO_CHANNELS_LAST)
        name = self._add("Cast", name, to=onnx.TensorProto.FLOAT)
        return self._add("Add", self._add("MatMul", name, weight[..., 0, 0].T * x.scale), bias)


def _parameters(layer: nn.Conv2d) -> tuple[Array, Array]:
    assert layer.bias is not None
    return layer.weight.numpy(), layer.bias.numpy()


def _limits(step: fx.Node, output: torch.Tensor) -> tuple[np.float32, np.uint8]:
    low, high = np.quantile(output.numpy(), [_CLIPPED_SHARE, 1 - _CLIPPED_SHARE])
    low = 0 if any(user.target == "relu_" for user in step.users) else min(low, 0)
    scale = (max(high, 1e-3) - low) / 255
    return np.float32(scale), np.uint8(round(-low / scale))


def _stored_layers(path: Path) -> Iterator[tuple[Array, Array]]:
    """Yields each convolution's weight and bias, in the order of their use, the head last."""
    graph = onnx.load(path).graph
    constants = {item.name: onnx.numpy_helper.to_array(item) for item in graph.initializer}
    for node in graph.node:
        if node.op_type == "QLinearConv":
            scale, integers, scales, offsets = (constants[node.input[i]] for i in (1, 3, 4, 8))
            weight, bias = integers * scales[:, None, None, None], offsets * scales * scale
            if weight.shape[1:] == (12, 3, 2):
                # The stem was widened to take four pixels at once.
                wide = weight.reshape(-1, 4, 3, 3, 2).transpose(0, 2, 3, 4, 1)
                weight = wide.reshape(2, -1, 3, 3, 8)[0, ..., 3:6]
            yield weight, bias[: len(weight)]
            last_scale = constants[node.input[6]]
        elif node.op_type == "QLinearAdd":
            last_scale = constants[node.input[6]]
    product, shift = (constants[node.input[1]] for node in graph.node[-2:])
    yield (product / last_scale).T[..., None, None], shift


@torch.no_grad()
def restore(network: nn.Module, samples: Array, path: Path) -> None:
    """Gives a network the weights of its export, so that its training can go on.

    Its layers must be defined in the order in which they run. The graph has no batch
    normalisation, so each is set to undo itself on `samples`, a typical batch.
    """
    steps = [m for m in network.modules() if isinstance(m, nn.Conv2d | nn.BatchNorm2d)]
    pairs = [pair for pair in itertools.pairwise([*steps, None]) if isinstance(pair[0], nn.Conv2d)]
    hooks = []
    for (layer, norm), stored in zip(pairs, _stored_layers(path), strict=True):
        assert layer is not None
        weight, bias = (torch.tensor(part, dtype=torch.float32) for part in stored)
        if isinstance(norm, nn.BatchNorm2d):
            # Unit filters, as training leaves them: the optimiser's steps are of a fixed size.
            lengths = weight.flatten(1).norm(dim=1).clamp(min=1e-6)
            layer.load_state_dict({"weight": weight / lengths[:, None, None, None]})
            hooks.append(norm.register_forward_pre_hook(functools.partial(_undo, lengths, bias)))
        else:
            layer.load_state_dict({"weight": weight, "bias": bias})
    network.eval()(torch.from_numpy(samples))
    network.train()
    for hook in hooks:
        hook.remove()


def _undo(gains: torch.Tensor, bias: torch.Tensor, norm: nn.BatchNorm2d, inputs: Any) -> None:
    """Sets a normalisation to multiply these inputs by `gains` and to add `bias`."""
    variance, mean = torch.var_mean(inputs[0], dim=(0, 2, 3))
    state = {"running_mean": mean, "running_var": variance, "bias": bias + gains * mean}
    norm.load_state_dict(state | {"weight": gains * (variance + norm.eps).sqrt()}, strict=False)


@torch.no_grad()
def export(network: nn.Module, samples: Array, path: Path) -> None:
    """Writes the graph: bytes of batch x height x width x channels in, floats in that order out."""
    exporter = _Exporter(fuse(network.eval()).requires_grad_(False))  # type: ignore[arg-type]
    exporter.run(torch.from_numpy(samples))
    describe = onnx.helper.make_tensor_value_info
    graph = onnx.helper.make_graph(
        exporter.nodes,
        "descriptors",
        [describe("pixels", onnx.TensorProto.UINT8, ["batch", "height", "width", None])],
        [describe(exporter.result, onnx.TensorProto.FLOAT, ["batch", "rows", "columns", None])],
        exporter.constants,
    )
    sets = [onnx.helper.make_opsetid("", 17), onnx.helper.make_opsetid("com.microsoft", 1)]
    onnx.save(onnx.helper.make_model(graph, opset_imports=sets, ir_version=8), path)
