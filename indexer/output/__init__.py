"""Results as files: tables, JSON Lines, Parquet, Web Annotations, PAGE and ALTO."""
