"""The bilingual concept catalog, and linking of mentions to it."""
