"""Erasure, backup and repair. They sit above the vault because each may prune a pseudonym map."""
