"""Words that a detector parted, back in one line."""

import math

from detector.common.geometry import BoxGrid, Rectangle
from detector.lines.line import Line

GAP = 0.3
OFFSET = 0.3
"""The most that two parts may be apart along and across their line, in its heights."""
HEIGHT_RATIO = 1.4


def joined(lines: list[Line], gap: float = GAP) -> list[Line]:
    """Returns the lines, each straight one grown over those that continue it."""
    done = [line for line in lines if line.outline is not None]
    lines = sorted((line for line in lines if line.outline is None), key=lambda x: -x.box.length)
    grid = BoxGrid([line.box for line in lines])
    free = dict(enumerate(lines))
    for number, line in free.items():
        grid.add(number, line.box)
    for number in range(len(lines)):
        if number not in free:
            continue
        (box, score, _), part = lines[number], [number]
        while part:
            grid.remove(part[0])
            other = free.pop(part[0])
            if part[0] != number:
                box, score = box.grown_over(other.box), max(score, other.score)
            near = grid.near(box.padded(gap * box.height, 0))
            part = [n for n in near if _continues(box, free[n].box, gap)]
        done.append(Line(box, score))
    return done


def _continues(box: Rectangle, other: Rectangle, gap: float) -> bool:
    cos, sin, dx, dy = math.cos(box.angle), math.sin(box.angle), other.x - box.x, other.y - box.y
    along, across = abs(dx * cos + dy * sin), abs(dy * cos - dx * sin)
    return (
        across < OFFSET * box.height
        and along - (box.length + other.length) / 2 < gap * min(other.height, box.height)
        and 1 / HEIGHT_RATIO < other.height / box.height < HEIGHT_RATIO
        and abs(math.sin(other.angle - box.angle)) * other.length < 0.5 * box.height
    )
