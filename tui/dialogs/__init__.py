"""Dialogs that any screen or workflow can open."""
