"""Condition classification of text, trained with a domain adversary (DANN)."""
