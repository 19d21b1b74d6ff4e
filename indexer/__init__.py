"""Sources, the batch job, the catalog, segments and ranking."""
