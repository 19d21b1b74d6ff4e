"""The small recogniser's network: plain convolutions, which 8-bit kernels run fastest."""

from torch import Tensor, nn

from detector.recognition.alphabet import SYMBOLS
from detector.recognition.strips import CELL
from detector.training.loop import layers

HEIGHT, GAP = 32, 8
"""Pixels: the height of a strip, and the plain grey between strips that share a ribbon."""
_WIDTH = 224


class LineNetwork(nn.Module):
    """Cells of a ribbon in; logits of shape (batch, classes, 1, columns) out."""

    def __init__(self) -> None:
        super().__init__()
        self.down4 = layers.row_convolution(CELL * CELL, 64, 3)
        self.down8 = layers.row_convolution(64, 96, 3, 2)
        self.shapes = layers.row_convolution(96, 96, 3)
        self.down32 = nn.Sequential(
            nn.Conv2d(96, _WIDTH, (HEIGHT // 8, 1), bias=False), nn.BatchNorm2d(_WIDTH)
        )
        self.mix = nn.ModuleList(
            layers.row_convolution(_WIDTH, _WIDTH, 1, dilation=d) for d in (1, 2, 4, 1)
        )
        self.head = nn.Conv2d(_WIDTH, len(SYMBOLS) + 1, 1)

    def forward(self, pixels: Tensor) -> Tensor:
        x = self.down8(self.down4(layers.normalised(pixels)).relu_()).relu_()
        x = self.down32((x + self.shapes(x)).relu_()).relu_()
        for mix in self.mix:
            x = (x + mix(x)).relu_()
        output: Tensor = self.head(x)
        return output.float()
