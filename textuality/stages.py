"""The stages that follow indexing, in their order. A new one is registered here."""

from indexer.job.options import JobOptions
from indexer.job.stages import Stage
from indexer.text.outlines import Outlines
from indexer.text.stage import Recognition
from spotter.stage import Spotting

STAGES: tuple[type[Stage], ...] = (Recognition, Outlines, Spotting)


def stages(options: JobOptions | None = None) -> list[Stage]:
    return [stage(options or {}) for stage in STAGES]
