"""Types, errors, settings and utilities that every other engine package may import."""
