"""Timings of coarsely beside its peers. Run `python -m benchmarks --help`."""
