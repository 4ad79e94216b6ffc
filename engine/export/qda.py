"""Writes a REFI-QDA project: a case per client, a source per session, and codings with their times."""

import uuid
from collections import defaultdict
from collections.abc import Hashable, Iterator
from decimal import Decimal
from typing import NamedTuple

from lxml import etree
from lxml.builder import ElementMaker

from engine.core.formatting import DATA_ROLE_NAMES, LABEL_NAMES, STATUS_NAMES
from engine.core.ratings import iter_applied_codes
from engine.core.sanitization import mask_unsafe_characters
from engine.core.session import FINAL_RATER, Utterance
from engine.core.speaker_names import collect_speakers
from engine.export.archive import ArchiveWriter, SpoolStack
from engine.export.report_content import LABEL_COLORS, REVIEW_NAMES, format_doubtful_suffix, format_speaker
from engine.export.session_export import SessionExport
from engine.export.tables import get_confirmed_date, get_confirmed_day
from engine.export.timed_text import format_cue_time
from engine.export.variables import StudyVariables
from engine.transcripts.headings import VARIABLE_PREFIX
from models.concepts.catalog import load_catalog

_NAMESPACE = "urn:QDA-XML:project:1.0"
E = ElementMaker(namespace=_NAMESPACE, nsmap={None: _NAMESPACE})
_VARIABLES = {
    "Client": "Text",
    "Session number": "Integer",
    "Day": "Integer",
    "Date": "Text",
    "Review": "Text",
}
_VARIABLE_TYPES = {"text": "Text", "integer": "Integer", "number": "Float"}
_PROGRAM_USER = "therapy-tui"
_DEFAULT_COLOR = "8B949E"
_GROUP_COLORS = {name: LABEL_COLORS[label] for label, name in LABEL_NAMES.items()}


class Code(NamedTuple):
    group: str
    name: str


def _iter_codings(utterance: Utterance) -> Iterator[tuple[int, int, list[Code]]]:
    """Yield the coded spans of `utterance`. The codebook consists of the codes that occur."""
    codes = [Code("Speaker", DATA_ROLE_NAMES[utterance.role])]
    if utterance.behaviour:
        codes.append(Code("Therapist behaviour", utterance.behaviour))
    if utterance.talk_type:
        codes.append(Code("Talk type", utterance.talk_type))
    yield 0, len(utterance.text), codes
    for entity in utterance.entities:
        label = LABEL_NAMES[entity.label]
        codes = [Code(label, f"{label}, {REVIEW_NAMES[entity.review]}")]
        if entity.status != "present":
            codes.append(Code("Status", STATUS_NAMES[entity.status]))
        if concept := load_catalog().get(entity.concept or ""):
            codes.append(Code("Concept", concept.english_name))
        yield entity.start, entity.end, codes
    for mention in utterance.risk_mentions:
        name = f"{mention.topic.replace('_', ' ')}, {mention.status}, {REVIEW_NAMES[mention.review]}"
        yield mention.start, mention.end, [Code("Risk", name)]
    for drug in utterance.medications:
        yield drug.start, drug.end, [Code("Medication", f"Medication, {REVIEW_NAMES[drug.review]}")]
    for measure in utterance.measures:
        yield measure.start, measure.end, [Code("Score", f"Score, {REVIEW_NAMES[measure.review]}")]


def _iter_rater_codings(utterance: Utterance) -> Iterator[tuple[int, int, Code, str]]:
    """Yield the lab's own codes, each with the name of its user in the project."""
    for rating, name, span, _ in iter_applied_codes(utterance):
        if name:
            start, end = (span.start, span.end) if span else (0, len(utterance.text))
            if rating.is_proposal:
                yield start, end, Code(rating.scheme, f"{name}, proposed"), _PROGRAM_USER
            else:
                user = "Settled" if rating.rater == FINAL_RATER else f"Rater {rating.rater}"
                yield start, end, Code(rating.scheme, name), user


class QdaProjectWriter:
    """The schema has times only for media sources, so they go into the text and each selection's name."""

    def __init__(self, variables: StudyVariables, spools: SpoolStack) -> None:
        self._package_spool, self._sources_spool = spools.create_spool(), spools.create_spool()
        self._package = spools.enter_context(ArchiveWriter(self._package_spool))
        self._guids: dict[Hashable, str] = defaultdict(_generate_guid)
        self._user_guids: dict[str, str] = defaultdict(_generate_guid)
        self._cases: dict[str, list[str]] = defaultdict(list)
        self._study_variables = variables.list_variables("sessions")
        self._variables = [
            *_VARIABLES.items(),
            *(
                (VARIABLE_PREFIX + v.name if v.name in _VARIABLES else v.name, _VARIABLE_TYPES[v.value_type])
                for v in self._study_variables
            ),
        ]

    def add_session(self, session_export: SessionExport) -> None:
        guid, lines, selections, position = _generate_guid(), [], [], 0
        speakers = collect_speakers(session_export.session.utterances)
        for utterance in session_export.session.utterances:
            start_stamp = "" if utterance.start is None else f"[{format_cue_time(utterance.start)[:-4]}] "
            prefix = f"{start_stamp}{format_speaker(utterance, speakers)}: "
            lines.append(f"{prefix}{utterance.text}{format_doubtful_suffix(utterance)}\n")
            offset, time_range = position + len(prefix), _format_time_range(utterance)
            selections += [
                self._build_selection(offset + start, offset + end, codes, time_range)
                for start, end, codes in _iter_codings(utterance)
            ]
            selections += [
                self._build_selection(offset + start, offset + end, [code], time_range, user)
                for start, end, code, user in _iter_rater_codings(utterance)
            ]
            position += len(lines[-1])
        self._package.add_member(f"sources/{guid}.txt", "".join(lines))
        values = (
            session_export.client,
            session_export.number,
            get_confirmed_day(session_export),
            get_confirmed_date(session_export),
            session_export.review_state,
            *(session_export.variables.session.get(variable.name) for variable in self._study_variables),
        )
        variables = [
            E.VariableValue(
                E.VariableRef(targetGUID=self._guids[name]), E(f"{kind}Value", _format_value(value))
            )
            for (name, kind), value in zip(self._variables, values, strict=True)
            if value is not None
        ]
        number = session_export.number
        label = f"session {number}" if number else f"{session_export.session.kind}, day {session_export.day}"
        source = E.TextSource(
            *selections,
            *variables,
            guid=guid,
            name=f"{mask_unsafe_characters(session_export.client)}, {label}",
            plainTextPath=f"internal://{guid}.txt",
            creatingUser=self._user_guids[_PROGRAM_USER],
        )
        self._sources_spool.write(etree.tostring(source, encoding="UTF-8", xml_declaration=False))
        self._cases[session_export.client].append(guid)

    def finish(self, archive: ArchiveWriter) -> None:
        with (
            self._package.open_member("project.qde") as member,
            etree.xmlfile(member, encoding="UTF-8") as writer,
        ):
            writer.write_declaration(standalone=True)
            attributes = {"name": "Sessions", "origin": "therapy-tui"}
            with writer.element(etree.QName(_NAMESPACE, "Project"), attributes, nsmap={None: _NAMESPACE}):
                writer.write(*self._build_header())
                with writer.element(etree.QName(_NAMESPACE, "Sources")):
                    writer.flush()  # the sources are already serialized and bypass `writer`
                    for chunk in self._sources_spool.read_chunks():
                        member.write(chunk)
        self._package.close()
        archive.add_member("project.qdpx", self._package_spool.read_chunks())

    def _build_selection(
        self, start: int, end: int, codes: list[Code], time_range: str, user_name: str = _PROGRAM_USER
    ) -> etree._Element:
        user = self._user_guids[user_name]
        codings = [
            E.Coding(E.CodeRef(targetGUID=self._guids[code]), guid=_generate_guid(), creatingUser=user)
            for code in codes
        ]
        return E.PlainTextSelection(
            *codings,
            {"name": time_range} if time_range else {},
            guid=_generate_guid(),
            startPosition=str(start),
            endPosition=str(end),
            creatingUser=user,
        )

    def _build_header(self) -> list[etree._Element]:
        """Return the elements that precede Sources, in schema order."""
        groups: dict[str, list[Code]] = defaultdict(list)
        for code in sorted(key for key in self._guids if isinstance(key, Code)):
            groups[code.group].append(code)
        groups.setdefault("Speaker", [])  # the schema requires at least one code
        codes = [self._build_code_tree(group, children) for group, children in groups.items()]
        variables = [
            E.Variable(guid=self._guids[name], name=name, typeOfVariable=kind)
            for name, kind in self._variables
        ]
        cases = [
            E.Case(
                *(E.SourceRef(targetGUID=source) for source in sources),
                guid=_generate_guid(),
                name=mask_unsafe_characters(client),
            )
            for client, sources in self._cases.items()
        ]
        return [
            E.Users(*(E.User(guid=guid, name=name) for name, guid in self._user_guids.items())),
            E.CodeBook(E.Codes(*codes)),
            E.Variables(*variables),
            E.Cases(*cases),
        ]

    def _build_code_tree(self, group: str, children: list[Code]) -> etree._Element:
        attributes = {"isCodable": "true", "color": f"#{_GROUP_COLORS.get(group, _DEFAULT_COLOR)}"}
        subcodes = (E.Code(attributes, guid=self._guids[code], name=code.name) for code in children)
        return E.Code(*subcodes, attributes, guid=_generate_guid(), name=group)


def _format_value(value: object) -> str:
    """xsd:decimal allows no exponent."""
    return f"{Decimal(str(value)):f}" if isinstance(value, float) else mask_unsafe_characters(str(value))


def _format_time_range(utterance: Utterance) -> str:
    start, end = ("" if time is None else format_cue_time(time) for time in (utterance.start, utterance.end))
    return f"{start} - {end}".strip() if start or end else ""


def _generate_guid() -> str:
    return str(uuid.uuid4())
