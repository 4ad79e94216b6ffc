"""Reads ELAN's annotation format (EAF)."""

import re

from lxml import etree

from engine.core.errors import UserError
from engine.core.messages import UserMessage
from engine.transcripts.raw_transcript import RawTranscript
from engine.transcripts.tiers import Interval, Tier, convert_tiers, extract_speaker
from engine.transcripts.timestamps import parse_time_cell

_MAX_REFERENCE_DEPTH = 4
_DAMAGED_MESSAGE = UserMessage("the ELAN file is damaged or incomplete. Open it in ELAN and save it again.")


def is_elan(text: str) -> bool:
    return bool(re.match(r"\s*<", text)) and "<ANNOTATION_DOCUMENT" in text[:4096]


def read_elan(text: str) -> RawTranscript:
    if "<!DOCTYPE" in text:
        raise UserError("its XML declares a DTD, which is unsafe to read. Save it again from ELAN.")
    parser = etree.XMLParser(encoding="utf-8", resolve_entities=False, no_network=True)
    try:
        root = etree.fromstring(text.lstrip().encode(), parser)
    except etree.XMLSyntaxError:
        raise UserError(_DAMAGED_MESSAGE) from None
    slot_seconds = {
        slot.get("TIME_SLOT_ID"): parse_time_cell(f"{slot.get('TIME_VALUE')} ms")  # None if unaligned
        for slot in root.iter("TIME_SLOT")
    }
    annotations = {element.get("ANNOTATION_ID"): element for element in root.iterfind("TIER/ANNOTATION/*")}

    def parse_interval(element: etree._Element) -> Interval:
        aligned = element
        for _ in range(_MAX_REFERENCE_DEPTH):  # a reference annotation has the times of its parent
            aligned = annotations.get(aligned.get("ANNOTATION_REF", ""), aligned)
        start, end = (slot_seconds.get(aligned.get(name)) for name in ("TIME_SLOT_REF1", "TIME_SLOT_REF2"))
        return Interval(start, end, element.findtext("ANNOTATION_VALUE", ""))

    elements = root.findall("TIER")
    tiers = [
        Tier(
            element.get("TIER_ID", ""),
            list(map(parse_interval, element.iterfind("ANNOTATION/*"))),
            element.get("PARTICIPANT", ""),
            is_dependent="PARENT_REF" in element.attrib,
        )
        for element in elements
    ]
    tiers_by_name = {tier.name: tier for tier in tiers}
    for tier, element in zip(tiers, elements, strict=True):
        if parent := tiers_by_name.get(element.get("PARENT_REF")):
            tier.participant = extract_speaker(parent) or tier.participant
    return convert_tiers(tiers)
