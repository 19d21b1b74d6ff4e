"""Small networks of plain convolutions, the kind that CPUs run near their peak."""

from torch import Tensor, nn

from detector.features import cells
from detector.lines import cores
from detector.training.loop import layers


def _convolution(inputs: int, outputs: int, stride: int = 1, padding: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, stride, padding, bias=False), nn.BatchNorm2d(outputs)
    )


class DescriptorNetwork(nn.Module):
    """Batch x height x width x 3 bytes in; the channels of `cells` out, at stride 8."""

    def __init__(self) -> None:
        super().__init__()
        self.down2 = nn.Conv2d(3, 16, 3, 2, 1)
        self.down4 = _convolution(16, 32, 2)
        self.down8 = _convolution(32, 64, 2, padding=0)
        self.mix8 = _convolution(64, 64)
        self.down16 = _convolution(64, 80, 2)
        self.down32 = _convolution(80, 80, 2)
        self.mix32 = _convolution(80, 80)
        self.up16 = nn.Conv2d(80, 4 * 80, 1)
        self.mix16 = _convolution(80, 80)
        self.up8 = nn.Conv2d(80, 4 * 64, 1)
        self.fuse = nn.Sequential(nn.Conv2d(64, 64, 1, bias=False), nn.BatchNorm2d(64))
        self.head = nn.Conv2d(64, cells.CHANNELS, 1)
        assert self.head.bias is not None
        self.head.bias.data[cells.LOGIT] = -3

    def features(self, pixels: Tensor) -> Tensor:
        """Returns what the head sees: batch x 64 x rows x columns."""
        x = self.down4(self.down2(layers.normalised(pixels)).relu_()).relu_()
        x = self.down8(layers.padded(x)).relu_()
        fine = (x + self.mix8(x)).relu_()
        middle = self.down16(fine).relu_()
        coarse = self.down32(middle).relu_()
        middle = middle + layers.doubled(self.up16((coarse + self.mix32(coarse)).relu_()))
        middle = (middle + self.mix16(middle)).relu_()
        fused: Tensor = self.fuse(fine + layers.doubled(self.up8(middle)))
        return fused.relu_()

    def forward(self, pixels: Tensor) -> Tensor:
        output: Tensor = self.head(self.features(pixels))
        return output.float()


class SegmenterNetwork(DescriptorNetwork):
    """Bytes in; the channels of `cores` out, at stride 8. It starts as the proposal network."""

    def __init__(self, proposal: DescriptorNetwork) -> None:
        super().__init__()
        self.load_state_dict(proposal.state_dict())
        # Edges and strokes need no more learning, and their gradients are the dearest.
        nn.ModuleList([self.down2, self.down4]).requires_grad_(False)
        self.gather, self.relate = _convolution(64, 96, 2), _convolution(96, 96)
        self.spread, self.refine = nn.Conv2d(96, 4 * 64, 1), _convolution(64, 64)
        # The new layers start by changing little.
        self.spread.weight.data *= 0.1
        nn.init.constant_(self.refine.get_parameter("1.weight"), 0.05)
        rows = [*[cells.LOGIT] * cores.CORE.stop, cells.LOG_HEIGHT]
        rows += range(cells.CHANNELS)[cells.DOUBLE_ANGLE]
        del self.head  # `restore` takes the layers in the order of their making.
        self.head = nn.Conv2d(64, cores.CHANNELS, 1)
        self.head.load_state_dict({n: p[rows] for n, p in proposal.head.state_dict().items()})

    def forward(self, pixels: Tensor) -> Tensor:
        x = self.features(pixels)
        wide = self.gather(x).relu_()
        x = (x + layers.doubled(self.spread((wide + self.relate(wide)).relu_()))).relu_()
        output: Tensor = self.head((x + self.refine(x)).relu_())
        return output.float()


class ScoutNetwork(nn.Module):
    """Grey `scout.patches` in; at stride 16, a logit of small text."""

    def __init__(self) -> None:
        super().__init__()
        self.mix4 = nn.Conv2d(16, 32, 1)
        self.down8 = nn.Sequential(nn.Conv2d(32, 48, 2, 2, bias=False), nn.BatchNorm2d(48))
        self.down16 = _convolution(48, 32, 2, padding=0)
        self.mix16 = _convolution(32, 32)
        self.head = nn.Conv2d(32, 1, 1)
        # Strokes are faint beside the brightness of their ground, so filters start without it.
        self.mix4.weight.data = 4 * (self.mix4.weight - self.mix4.weight.mean(1, True)).detach()
        nn.init.zeros_(self.mix4.get_parameter("bias"))
        nn.init.constant_(self.head.get_parameter("bias"), -3)

    def forward(self, pixels: Tensor) -> Tensor:
        x = self.down8(self.mix4(layers.normalised(pixels)).relu_()).relu_()
        x = self.down16(layers.padded(x)).relu_()
        output: Tensor = self.head(self.mix16(x).relu_())
        return output.float()


class VerifierNetwork(nn.Module):
    """Windows of bytes in; at stride 16, logits whose mean says whether a window shows text."""

    def __init__(self) -> None:
        super().__init__()
        self.down2 = nn.Conv2d(3, 32, 3, 2, 1)
        self.down4, self.mix4 = _convolution(32, 64, 2), _convolution(64, 64)
        self.down8, self.mix8 = _convolution(64, 96, 2), _convolution(96, 96)
        self.down16, self.mix16 = _convolution(96, 128, 2), _convolution(128, 128)
        self.head = nn.Conv2d(128, 1, 1)

    def forward(self, pixels: Tensor) -> Tensor:
        x = self.down4(self.down2(layers.normalised(pixels)).relu_()).relu_()
        x = self.down8((x + self.mix4(x)).relu_()).relu_()
        x = self.down16((x + self.mix8(x)).relu_()).relu_()
        output: Tensor = self.head((x + self.mix16(x)).relu_())
        return output.float()
