"""The analysis: speech, then speakers and roles, then entities and signals. It runs in the worker."""
