"""Assigns the files of a batch import to clients."""

from engine.ingest.study.plan import (
    ImportItem,
    plan_by_directory,
    plan_by_manifest,
    plan_by_table,
    plan_for_client,
)

__all__ = ["ImportItem", "plan_by_directory", "plan_by_manifest", "plan_by_table", "plan_for_client"]
