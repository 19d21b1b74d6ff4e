"""A small feature pyramid of plain convolutions, the kind that CPUs run near their peak."""

from torch import Tensor, nn
from torch.nn import functional

from detector.features import cells

PIXEL_SCALE, PIXEL_ZERO = 1 / 64, 128


def _convolution(inputs: int, outputs: int, stride: int = 1, padding: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, stride, padding, bias=False), nn.BatchNorm2d(outputs)
    )


def _doubled(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2, mode="bilinear")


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
        self.mix16 = _convolution(80, 80)
        self.narrow = nn.Conv2d(80, 64, 1)
        self.fuse = nn.Sequential(nn.Conv2d(64, 64, 1, bias=False), nn.BatchNorm2d(64))
        self.head = nn.Conv2d(64, cells.CHANNELS, 1)
        assert self.head.bias is not None
        self.head.bias.data[cells.LOGIT] = -3

    def forward(self, pixels: Tensor) -> Tensor:
        x = pixels.permute(0, 3, 1, 2).float().sub_(PIXEL_ZERO).mul_(PIXEL_SCALE)
        x = self.down4(self.down2(x).relu_()).relu_()
        # Padding one side only centres each cell's field of view on the cell.
        x = self.down8(functional.pad(x, (0, 1, 0, 1))).relu_()
        fine = (x + self.mix8(x)).relu_()
        middle = self.down16(fine).relu_()
        coarse = self.down32(middle).relu_()
        middle = middle + _doubled((coarse + self.mix32(coarse)).relu_())
        middle = (middle + self.mix16(middle)).relu_()
        output: Tensor = self.head(self.fuse(fine + _doubled(self.narrow(middle))).relu_())
        return output.float()
