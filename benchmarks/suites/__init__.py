"""The suites of `python -m benchmarks`. Each has `run_suite(workload, directory)`, which yields results."""
