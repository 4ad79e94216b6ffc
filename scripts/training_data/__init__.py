"""Builds the rows that the shipped models are trained on, from public corpora and models/data."""
