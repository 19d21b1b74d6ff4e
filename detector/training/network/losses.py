"""What training minimises: text or not, the line's geometry, and a repeatable appearance."""

import torch
from torch import Tensor
from torch.nn import functional

from detector.features import cells
from detector.training.network.targets import GEOMETRY_WEIGHT, IS_TEXT, TEXT_WEIGHT, grid

_REMEMBERED = 2048


def text_loss(output: Tensor, target: Tensor) -> Tensor:
    logits, is_text, weight = output[:, cells.LOGIT], target[:, IS_TEXT], target[:, TEXT_WEIGHT]
    per_cell = functional.binary_cross_entropy_with_logits(logits, is_text, weight, reduction="sum")
    # A photo's rank hangs on its few most textual cells, so a crop's extremes count again.
    background = logits.masked_fill((is_text > 0) | (weight < 1), -20).flatten(1)
    best_text = logits.masked_fill(is_text == 0, -20).flatten(1).topk(2).values.mean(1)
    extremes = functional.softplus(background.topk(2).values.mean(1)).sum()
    extremes += (functional.softplus(-best_text) * is_text.flatten(1).amax(1)).sum()
    return (per_cell / (logits[0].numel() / 16) + 0.3 * extremes) / len(output)


def geometry_loss(output: Tensor, target: Tensor) -> Tensor:
    weight = target[:, GEOMETRY_WEIGHT, None]
    errors = functional.smooth_l1_loss(
        output[:, cells.GEOMETRY], target[:, cells.GEOMETRY], reduction="none", beta=0.1
    )
    importance = torch.tensor([1.0, 1.0, 1.0, 0.4, 0.4])[:, None, None]
    return (errors * importance * weight).sum() / (weight.sum() + 1)


class AppearanceLoss:
    """InfoNCE: a cell of text must match its place in a second view, and no other text."""

    def __init__(self) -> None:
        self.others = torch.zeros(0, cells.APPEARANCE.stop - cells.APPEARANCE.start)

    def __call__(self, output: Tensor, target: Tensor, matrices: Tensor) -> Tensor:
        pairs, size = len(matrices), output.shape[-1] * cells.STRIDE
        centres = torch.from_numpy(grid(size, size))
        moved = torch.einsum("pij,rcj->prci", matrices[..., :2], centres)
        moved = (moved + matrices[:, None, None, :, 2]) / size * 2 - 1
        seen = (target[:pairs, IS_TEXT] > 0) & (moved.abs().amax(-1) < 0.95)

        def at(maps: Tensor, where: Tensor) -> Tensor:
            return functional.normalize(maps.permute(0, 2, 3, 1)[where], dim=1)

        appearance = output[:, cells.APPEARANCE]
        first = at(appearance[:pairs], seen)
        second = at(functional.grid_sample(appearance[-pairs:], moved, align_corners=False), seen)
        place = seen.nonzero().float() * torch.tensor([1000, 1, 1])
        distance = torch.cdist(place, place, p=1)
        matches = (first @ second.T).masked_fill((distance > 0) & (distance < 4), -10)
        similarities = torch.cat([matches, first @ self.others.T], dim=1)
        unpaired = at(appearance[pairs:-pairs].detach(), target[pairs:-pairs, IS_TEXT] > 0)
        self.others = torch.cat([unpaired[::4], self.others])[:_REMEMBERED]
        loss = functional.cross_entropy(
            similarities / 0.1, torch.arange(len(first)), reduction="sum"
        )
        return loss / (len(first) + 8)
