"""Rewrites quoted passages as note sentences with a language model, and checks each against its passage."""
