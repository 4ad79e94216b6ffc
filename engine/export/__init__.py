"""Writes encrypted export bundles, which recipients can open without this program."""

from engine.export.exporter import export_bundle, export_linkage, generate_filename, group_by_client
from engine.export.options import FORMATS, PURPOSES, ExportOptions

__all__ = [
    "FORMATS",
    "PURPOSES",
    "ExportOptions",
    "export_bundle",
    "export_linkage",
    "generate_filename",
    "group_by_client",
]
