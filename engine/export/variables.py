"""Types the study variables of an export, and pseudonymizes those that identify someone."""

import hashlib
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from engine.core.errors import UserError
from engine.core.folding import fold_words
from engine.core.messages import UserMessage
from engine.core.session import Session
from engine.export.study_data import CellValue, StudyValues
from engine.pseudonyms import FindNames
from engine.pseudonyms.identifiers import find_identifier_spans
from engine.pseudonyms.name_context import find_introduced_names
from engine.pseudonyms.wordlists import NAME_STOP_WORDS
from engine.transcripts.date_cells import is_date_cell
from engine.transcripts.headings import (
    CLIENT_STEM,
    ID_SUFFIX,
    VARIABLE_PREFIX,
    fold_heading,
    is_birth_heading,
)
from engine.vault import SessionInfo, Vault
from engine.vault.session_source import ROW_VARIABLES_DOCUMENT, SOURCE_DOCUMENT, SessionSource
from engine.vault.state_encryption import derive_stable_key
from engine.vault.vocabulary import load_vocabulary
from localization import N_

Level = Literal["sessions", "utterances"]
ValueType = Literal["text", "integer", "number", "boolean"]
Treatment = Literal["kept", "coded", "omitted"]

LABEL_VARIABLE = "session_label"
MAX_CATEGORY_COUNT = 2000  # with more distinct texts, or a longer one, a column is free text
MAX_CATEGORY_WORDS = 6
_MISSING_NUMBERS = {"", ".", "-", "na", "n/a", "#n/a", "nan", "null", "none"}
_INTEGER = re.compile(r"[-+]?(0|[1-9]\d{0,17})")
_DECIMAL = re.compile(r"[-+]?(?:0|[1-9]\d{0,17})?[.,]\d+|[-+]?\d(?:\.\d+)?[eE][-+]?\d\d?")
_GROUPED_DIGITS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")  # 1,234 is ambiguous
_LONG_NUMBER = re.compile(r"(?<![\d.,])\d{7}")
_IDENTIFYING_HEADING = re.compile(
    rf"(?:{CLIENT_STEM}|(?:psycho|co)?(?:therapist|therapeut|counsell?or|clinician|behandler|berater|rater"
    rf"|coder|interviewer|supervisor|doctor|arzt)(?:in)?|site|cent(?:er|re)|zentrum|clinic|klinik|praxis"
    rf"|city|town|wohnort|ort|stadt|plz|zip|ssn|mrn|tel|pid){ID_SUFFIX}?|id"
    r"|.*(?:name|initial[se]n?|chiffre|pseudonym|e?mail|phone|telefon|address|adresse|street|strasse|postcode"
    r"|postal|postleit|insurance|versicher|file|datei|path|pfad|url).*"
)
_ID_HEADING = re.compile(r"(?<![^\W_])id(?![^\W_])", re.IGNORECASE)


@dataclass
class Variable:
    """One column. Its type and treatment hold for the whole export, so that groups stay comparable."""

    heading: str
    level: Level
    name: str  # `heading`, prefixed if a built-in column has that name
    treatment: Treatment = "kept"
    categories: set[str] = field(default_factory=set)  # the distinct values that are not numbers
    has_integers: bool = False
    has_decimals: bool = False
    has_long_numbers: bool = False
    has_decimal_commas: bool = False
    is_free_text: bool = False

    @property
    def value_type(self) -> ValueType:
        texts = {text for text in self.categories if text.casefold() not in _MISSING_NUMBERS}
        has_text = not all(self.has_decimal_commas and _GROUPED_DIGITS.fullmatch(text) for text in texts)
        if self.treatment != "kept" or self.is_free_text or has_text:
            return "text"
        return "number" if self.has_decimals else "integer" if self.has_integers else "text"

    def observe_value(self, value: str) -> None:
        self.has_long_numbers |= bool(_LONG_NUMBER.search(value))
        if _INTEGER.fullmatch(value):
            self.has_integers = True
        elif _DECIMAL.fullmatch(value) and not _GROUPED_DIGITS.fullmatch(value):
            self.has_decimals = True
            self.has_decimal_commas |= "," in value
        elif len(self.categories) > MAX_CATEGORY_COUNT or len(value.split()) > MAX_CATEGORY_WORDS:
            self.is_free_text = True
        elif value:
            self.categories.add(value)


class StudyVariables:
    """The variables of the sessions `infos`. `reserved_names` are those of the built-in columns."""

    def __init__(self, vault: Vault, infos: Iterable[SessionInfo], reserved_names: Collection[str]) -> None:
        self._vault, self._reserved_names = vault, {name.casefold() for name in reserved_names}
        self._variables: dict[tuple[Level, str], Variable] = {}
        self._types: dict[tuple[Level, str], ValueType] = {}
        self._key = b""
        for info in infos:
            for heading, value in list_source_variables(
                vault.documents.load(info.id, SOURCE_DOCUMENT)
            ).items():
                self._get_variable("sessions", heading).observe_value(value)
            if table := vault.documents.load(info.id, ROW_VARIABLES_DOCUMENT):
                for column, heading in enumerate(table.names):
                    variable = self._get_variable("utterances", heading)
                    for value in {values[column] for _, values in table.rows}:
                        variable.observe_value(value)

    def list_variables(self, level: str) -> list[Variable]:
        return [variable for variable in self._variables.values() if variable.level == level]

    def pseudonymize(
        self, client_ids: Iterable[str], find_names: FindNames, kept_names: Collection[str]
    ) -> None:
        """Decide each column's treatment. The columns in `kept_names` are exempt."""
        kept = {name.casefold() for name in kept_names}
        if kept - {n.casefold() for v in self._variables.values() for n in (v.heading, v.name)}:
            raise UserError("A variable to keep is not among those of these sessions. Check its spelling.")
        with self._vault.database.read_transaction() as reader:
            self._key = derive_stable_key(reader, "study-variables")
        known_words = _collect_known_words(self._vault, client_ids)
        for variable in self._variables.values():
            if kept.isdisjoint((variable.heading.casefold(), variable.name.casefold())):
                variable.treatment = _choose_treatment(variable, known_words, find_names)

    def describe_treatments(self) -> list[str]:
        templates = {
            "coded": N_("Variables that may identify someone are replaced by codes: {names}."),
            "omitted": N_("Variables with dates or free text are left empty: {names}."),
        }
        return [
            UserMessage(template, names=", ".join(names))
            for treatment, template in templates.items()
            if (names := [v.name for v in self._variables.values() if v.treatment == treatment])
        ]

    def load_values(self, session_id: str, session: Session) -> StudyValues:
        """`session` must have its stored text, by which the table's rows are aligned to its utterances."""
        if not self._variables:
            return StudyValues()
        source = self._vault.documents.load(session_id, SOURCE_DOCUMENT)
        table = self._vault.documents.load(session_id, ROW_VARIABLES_DOCUMENT)
        rows = table.align_to([utterance.text for utterance in session.utterances]) if table else []
        return StudyValues(
            self._convert_values("sessions", list_source_variables(source)),
            [self._convert_values("utterances", row) for row in rows],
        )

    def _get_variable(self, level: Level, heading: str) -> Variable:
        key = level, heading.casefold()
        if key not in self._variables:
            name = heading
            used_names = self._reserved_names | {v.name.casefold() for v in self.list_variables(level)}
            while name.casefold() in used_names:
                name = VARIABLE_PREFIX + name
            self._variables[key] = Variable(heading, level, name)
        return self._variables[key]

    def _convert_values(self, level: Level, values: dict[str, str]) -> dict[str, CellValue]:
        converted: dict[str, CellValue] = {}
        for heading, value in values.items():
            variable = self._variables.get(key := (level, heading.casefold()))
            if variable is None or not value or variable.treatment == "omitted":
                continue
            if key not in self._types:
                self._types[key] = variable.value_type
            if variable.treatment == "coded":
                digest = hashlib.blake2b(value.casefold().encode(), key=self._key, digest_size=5)
                converted[variable.name] = f"V-{digest.hexdigest().upper()}"
            elif self._types[key] == "text":
                converted[variable.name] = value
            elif value.casefold() not in _MISSING_NUMBERS:
                is_integer = self._types[key] == "integer"
                converted[variable.name] = int(value) if is_integer else float(value.replace(",", "."))
        return converted


def list_source_variables(source: SessionSource | None) -> dict[str, str]:
    if source is None:
        return {}
    return ({LABEL_VARIABLE: source.label} if source.label else {}) | source.variables


def _collect_known_words(vault: Vault, client_ids: Iterable[str]) -> set[str]:
    """Return the words of the clients' names and vocabularies, and of the user's name."""
    names = [vault.user]
    for client_id in client_ids:
        names += [vault.clients.get(client_id).name, *load_vocabulary(vault, client_id)]
    words = {word for name in names for word in fold_words(name) if len(word) > 1 and not word.isdigit()}
    return words - NAME_STOP_WORDS


def _choose_treatment(variable: Variable, known_words: set[str], find_names: FindNames) -> Treatment:
    texts: Sequence[str] = sorted(variable.categories)
    if variable.is_free_text or is_birth_heading(variable.heading) or any(map(is_date_cell, texts)):
        return "omitted"
    is_identifying = (
        variable.has_long_numbers
        or _IDENTIFYING_HEADING.fullmatch(fold_heading(variable.heading))
        or _ID_HEADING.search(variable.heading)
        or any(
            known_words.intersection(fold_words(text))
            or any(find_identifier_spans(text))
            or any(find_introduced_names(text))
            for text in texts
        )
        or (texts and any(find_names([text.replace("_", " ") for text in texts])))
    )
    return "coded" if is_identifying else "kept"
