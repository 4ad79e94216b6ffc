"""Benchmarks of transcript import, export and name detection. docs/figures/files.md gives the method."""
