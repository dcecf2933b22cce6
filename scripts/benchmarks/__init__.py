"""Benchmarks beside peers. From `scripts/`, with `.venv` active, run `python -m benchmarks.NAME`."""
