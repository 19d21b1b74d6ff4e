"""The inverted file: immutable segments, and ranking over a snapshot of them."""
