"""The batch job, which brings an index up to date with its sources."""
