"""Everyday equations with independent answers. `scripts/benchmarks/everyday.py` runs them on default settings."""
