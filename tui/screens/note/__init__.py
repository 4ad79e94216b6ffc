"""The note screen."""
