"""Run with `python -m benchmarks [SECTION ...]`. docs/explanation/performance.md has the figures and the method."""
