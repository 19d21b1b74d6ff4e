"""Measurements of quality, speed and endurance. docs/benchmarks.md has the commands."""
