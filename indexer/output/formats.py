"""The names of the output formats. Apart from their writers, so that `--help` imports none."""

from enum import StrEnum


class Format(StrEnum):
    TABLE = "table"
    JSONL = "jsonl"
    CSV = "csv"
    PARQUET = "parquet"
    PATHS = "paths"
    PATHS0 = "paths0"
    ANNOTATIONS = "annotations"
    TEXT = "text"
    HTML = "html"
    PAGE = "page"
    PAGE2013 = "page2013"
    ALTO = "alto"

    @property
    def suffix(self) -> str:
        """Of one file that holds any number of rows."""
        return _SUFFIXES.get(self, f".{self}")


_SUFFIXES = {
    **dict.fromkeys((Format.TABLE, Format.PATHS, Format.PATHS0, Format.TEXT), ".txt"),
    **dict.fromkeys((Format.PAGE, Format.PAGE2013, Format.ALTO), ".zip"),
    Format.ANNOTATIONS: ".json",
}
