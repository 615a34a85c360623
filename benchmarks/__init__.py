"""Run with `python -m benchmarks [SECTION ...]`. docs/performance.md has the figures and the method."""
