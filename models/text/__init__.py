"""Shared code of the text models: one encoder whose lower layers run once for all tasks."""
