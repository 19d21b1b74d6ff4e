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
    PAGE = "page"
    ALTO = "alto"
