"""Loaders for the three published models, and for any checkpoint in one of their layouts."""
