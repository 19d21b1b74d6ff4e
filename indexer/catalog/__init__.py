"""The SQL catalog: what was indexed, and which segments hold it."""
