"""Steps of a network that the 8-bit export knows by name."""

from torch import Tensor, fx, nn
from torch.nn import functional

PIXEL_SCALE, PIXEL_ZERO = 1 / 64, 128


def row_convolution(
    inputs: int, outputs: int, rows: int, stride: int = 1, dilation: int = 1
) -> nn.Sequential:
    """Returns a normalised convolution that keeps a ribbon's columns. `stride` is over rows."""
    padding = int(rows == 3), dilation
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, (rows, 3), (stride, 1), padding, (1, dilation), bias=False),
        nn.BatchNorm2d(outputs),
    )


@fx.wrap
def normalised(pixels: Tensor) -> Tensor:
    return pixels.permute(0, 3, 1, 2).float().sub_(PIXEL_ZERO).mul_(PIXEL_SCALE)


@fx.wrap
def padded(features: Tensor) -> Tensor:
    """Padding one side only centres each cell's field of view on the cell."""
    return functional.pad(features, (0, 1, 0, 1))


@fx.wrap
def doubled(features: Tensor) -> Tensor:
    """Each cell's channels, dealt to four cells. Interpolating bytes would be far slower."""
    count, channels, rows, columns = features.shape
    halves = features.permute(0, 2, 3, 1).reshape(count, rows, columns, 2, -1).transpose(2, 3)
    return halves.reshape(count, 2 * rows, 2 * columns, channels // 4).permute(0, 3, 1, 2)
