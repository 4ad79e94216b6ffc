"""The identity of a mention across a client's sessions, and the clinician's merges, splits and names.

A member id is a catalog concept's id, the label and stems of an unlinked mention, or a split wording.
"""

from collections.abc import Collection, Sequence

import snowballstemmer
from msgspec import Struct
from msgspec.structs import replace

from engine.core.digest import MentionKey
from models.concepts.catalog import CLUSTER_ID_PREFIX, find_exact_concept, load_catalog, normalize_wording

SPLIT_ID_PREFIX = "="


class ConceptGroup(Struct, frozen=True, omit_defaults=True):
    """Members that are one concept. Without a `name`, the first member supplies it."""

    members: tuple[str, ...]
    name: str | None = None

    def get_name(self, language: str | None) -> str | None:
        concept = load_catalog().get(self.members[0])
        return self.name or (concept.get_name(language) if concept else None)


class ConceptEdits(Struct, frozen=True, omit_defaults=True):
    """One client's edits. No member id is in two groups."""

    groups: tuple[ConceptGroup, ...] = ()
    split_ids: frozenset[str] = frozenset()

    def get_member_id(self, key: MentionKey, language: str | None) -> str:
        if self.split_ids and (split_id := get_split_id(key.text)) in self.split_ids:
            return split_id
        if key.concept and key.concept in load_catalog():
            return key.concept
        # The concept is None in an entity that was added by hand or stored by version 0.1.0.
        exact_id = None if key.concept else find_exact_concept(key.label, key.text)
        return exact_id or _get_wording_id(key.label, key.text, language)

    def get_group(self, member_id: str) -> ConceptGroup:
        return next((g for g in self.groups if member_id in g.members), ConceptGroup((member_id,)))

    def get_concept_name(self, key: MentionKey, language: str | None, name_language: str) -> str | None:
        """Return the clinician's or the catalog's name for a mention that was spoken in `language`."""
        return self.get_group(self.get_member_id(key, language)).get_name(name_language)

    def merge_members(self, member_ids: Sequence[str]) -> "ConceptEdits":
        """Join the groups of `member_ids`. The result is named like the group of the first."""
        merged = [self.get_group(member_id) for member_id in member_ids]
        members = tuple(dict.fromkeys(member for group in merged for member in group.members))
        others = (group for group in self.groups if group not in merged)
        return replace(self, groups=(*others, ConceptGroup(members, merged[0].name)))

    def rename_members(self, member_ids: Sequence[str], name: str | None) -> "ConceptEdits":
        *others, group = self.merge_members(member_ids).groups
        return replace(self, groups=(*others, replace(group, name=name)))

    def split_member(self, member_id: str) -> "ConceptEdits":
        """Make a merged concept, or the wording of an id from `get_split_id`, a concept of its own."""
        kept = self.retain_members(self.list_members() - {member_id})
        is_wording = member_id.startswith(SPLIT_ID_PREFIX)
        return replace(kept, split_ids=kept.split_ids | {member_id}) if is_wording else kept

    def list_members(self) -> set[str]:
        return {member for group in self.groups for member in group.members} | self.split_ids

    def retain_members(self, member_ids: Collection[str]) -> "ConceptEdits":
        groups = (replace(g, members=tuple(m for m in g.members if m in member_ids)) for g in self.groups)
        return ConceptEdits(
            tuple(group for group in groups if group.members), self.split_ids.intersection(member_ids)
        )

    def combine(self, other: "ConceptEdits") -> "ConceptEdits":
        """Return the edits of two merged clients. Where both grouped a member, this client's group wins."""
        grouped = {member for group in self.groups for member in group.members}
        added = other.retain_members(other.list_members() - grouped)
        return ConceptEdits(self.groups + added.groups, self.split_ids | other.split_ids)


NO_CONCEPT_EDITS = ConceptEdits()


def get_split_id(text: str) -> str:
    return SPLIT_ID_PREFIX + normalize_wording(text)


def get_cluster_id(key: MentionKey, language: str | None) -> str | None:
    """Return the member id of another wording that `key` was clustered with, or its imported concept id."""
    if key.concept is None or key.concept in load_catalog():
        return None
    if key.concept.startswith(CLUSTER_ID_PREFIX):
        leader = key.concept.removeprefix(CLUSTER_ID_PREFIX)
        return None if leader == key.text.casefold() else _get_wording_id(key.label, leader, language)
    return f"imported:{key.concept}"


def _get_wording_id(label: str, text: str, language: str | None) -> str:
    """Inflected forms share an id, except for people: "Ann" is not "Anne"."""
    words = normalize_wording(text).split()
    if label != "Person":
        words = snowballstemmer.stemmer("german" if language == "de" else "english").stemWords(words)
    return f"{label}:{' '.join(words)}"
