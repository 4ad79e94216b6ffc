"""Span tagging with a CRF: clinical entities, and names for pseudonymisation."""
