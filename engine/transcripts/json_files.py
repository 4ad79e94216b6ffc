"""Reads JSON and JSON Lines: session JSON, or another tool's list of segments."""

import json
import re
from collections.abc import Iterator
from typing import Any

from engine.core.errors import UserError
from engine.core.session import SESSION_FORMAT
from engine.transcripts.parsed_session import ParsedSession
from engine.transcripts.segment_lists import convert_records
from engine.transcripts.session_json import parse_session
from engine.transcripts.turns import parse_transcript

MAX_NESTING_DEPTH = 32
_JSON_START = re.compile(r"\s*(\{\s*[\"}]|\[\s*(\{|\[|\]\s*$))")
_SPACE = re.compile(r"\s*")


def looks_like_json(text: str) -> bool:
    return bool(_JSON_START.match(text))


def read_json(text: str, *, is_from_bundle: bool = False) -> list[ParsedSession]:
    values = list(_decode_values(text))
    values = values[0] if len(values) == 1 and isinstance(values[0], list) else values
    records = [value for value in values if isinstance(value, dict)]
    if any("format" in record and str(record["format"]).startswith("therapy-tui") for record in records):
        if any(record.get("format") != SESSION_FORMAT for record in records):
            raise UserError(
                '"format" must be "{session_format}". Give a session file, or the whole bundle.',
                session_format=SESSION_FORMAT,
            )
        return [ParsedSession(parse_session(record, is_from_bundle=is_from_bundle)) for record in records]
    sessions = [
        ParsedSession(session, table=transcript.table)
        for transcript in convert_records(records)
        if (session := parse_transcript(transcript)).utterances
    ]
    if not sessions:
        raise UserError(
            'no list of segments with a "text" each was found. Save the transcript as SRT or TXT.'
        )
    return sessions


def _decode_values(text: str) -> Iterator[Any]:
    decoder, position = json.JSONDecoder(strict=False), 0
    depth_error = UserError(
        "the JSON is nested more than {max_nesting_depth} deep. Save the transcript as SRT or TXT.",
        max_nesting_depth=MAX_NESTING_DEPTH,
    )
    while (whitespace := _SPACE.match(text, position)) and whitespace.end() < len(text):
        try:
            value, position = decoder.raw_decode(text, whitespace.end())
        except json.JSONDecodeError as error:
            raise UserError(
                "the JSON is invalid at line {lineno}, column {colno}. Save it again.",
                lineno=error.lineno,
                colno=error.colno,
            ) from None
        except ValueError:
            raise UserError("the JSON holds a number that is too long. Save it again.") from None
        except RecursionError:
            raise depth_error from None
        level = [value]
        for _ in range(MAX_NESTING_DEPTH):
            child_groups = (
                item.values() if isinstance(item, dict) else item
                for item in level
                if isinstance(item, dict | list)
            )
            level = [
                child for children in child_groups for child in children if isinstance(child, dict | list)
            ]
        if level:
            raise depth_error
        yield value
