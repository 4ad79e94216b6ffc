"""Downloading, adding, selecting, training and evaluating models."""
