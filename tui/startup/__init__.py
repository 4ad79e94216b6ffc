"""The start-up sequence, up to the home screen."""
