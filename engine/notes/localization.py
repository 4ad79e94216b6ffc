"""The format strings of a note in each language."""

from collections.abc import Mapping
from dataclasses import dataclass

from engine.core.session import Measure, Medication, NoteCategory, RiskStatus, RiskTopic, Role, SessionKind


@dataclass(frozen=True)
class NoteStrings:
    language: str
    title: str
    duration: str
    model: str
    turn: str
    before_time: str
    uncertain_speaker: str
    quotation: str
    finalized: str
    addendum: str
    unsigned: str
    entry_titles: Mapping[SessionKind, str]  # other kinds use `title`
    entry_duration: str
    no_show: str
    homework_prefix: str
    goal_reference: str
    goal_progress: tuple[str, ...]
    speakers: Mapping[Role | None, str]
    categories: Mapping[NoteCategory, str]  # lead-ins that replace the speaker's name alone
    risk_topics: Mapping[RiskTopic, str]
    risk_statuses: Mapping[RiskStatus, str]
    shortened: str
    topics: str
    medication: str
    uncertain: str
    suggestion: str
    mark: str

    def format_fact(self, fact: Medication | Measure) -> str:
        """Return a drug with its dose or a questionnaire with its total, and any unreviewed doubt."""
        if isinstance(fact, Measure):
            text, suggestion = f"{fact.instrument}: {fact.score}", None
        else:
            text, suggestion = f"{fact.name} {fact.dose or ''}".strip(), fact.suggestion
        if fact.review == "open" and suggestion:
            return self.suggestion.format(fact=text, suggestion=suggestion)
        return self.uncertain.format(fact=text) if fact.review == "open" and fact.uncertain else text


ENGLISH = NoteStrings(
    language="en",
    title="Session note, {date}",
    duration="Length of the recording: {}",
    model="Drafted with the language model {model}",
    turn="turn {}",
    before_time="before {}",
    uncertain_speaker="{} (speaker unsure)",
    quotation="“{}”",
    finalized="Finalised by {user}, {time}",
    addendum="ADDENDUM by {user}, {time}",
    unsigned="Draft, not signed",
    entry_titles={
        "phone_call": "Phone call, {date}",
        "no_show": "Missed appointment, {date}",
        "dictation": "Dictated summary, {date}",
        "other_contact": "Contact, {date}",
    },
    entry_duration="Length: {minutes} min",
    no_show="The client did not attend.",
    homework_prefix="Homework: ",
    goal_reference="Goal “{goal}”: {progress}",
    goal_progress=("Some progress.", "Good progress.", "No change.", "Setback.", "Achieved."),
    speakers={
        "patient": "Client",
        "therapist": "Therapist",
        "other": "Another speaker",
        None: "Unknown speaker",
    },
    categories={
        "history": "{speaker}, history",
        "goal": "{speaker}, goal",
        "response": "{speaker}, in response",
        "appointment": "{speaker}, next appointment",
    },
    risk_topics={
        "suicide": "Suicide",
        "self_harm": "Self-harm",
        "harm_to_others": "Harm to others",
        "abuse": "Abuse",
    },
    risk_statuses={
        "disclosed": "{topic}, disclosed.",
        "denied": "{topic}, denied.",
        "unclear": "{topic}, unclear.",
    },
    shortened="(Shortened: read the transcript.)",
    topics="Topics: {}.",
    medication="Medication: {drug}",
    uncertain="{fact} (to be checked)",
    suggestion="{fact} (to be checked, possibly {suggestion})",
    mark="Marked at {time}.",
)

GERMAN = NoteStrings(
    language="de",
    title="Sitzungsnotiz, {date}",
    duration="Dauer der Aufnahme: {}",
    model="Entworfen mit dem Sprachmodell {model}",
    turn="Beitrag {}",
    before_time="vor {}",
    uncertain_speaker="{} (Zuordnung unsicher)",
    quotation="„{}“",
    finalized="Abgeschlossen von {user}, {time}",
    addendum="NACHTRAG von {user}, {time}",
    unsigned="Entwurf, nicht unterzeichnet",
    entry_titles={
        "phone_call": "Telefonat, {date}",
        "no_show": "Versäumter Termin, {date}",
        "dictation": "Diktierte Zusammenfassung, {date}",
        "other_contact": "Kontakt, {date}",
    },
    entry_duration="Dauer: {minutes} Min.",
    no_show="Zum Termin nicht erschienen.",
    homework_prefix="Hausaufgabe: ",
    goal_reference="Ziel „{goal}“: {progress}",
    goal_progress=(
        "Etwas Fortschritt.",
        "Deutlicher Fortschritt.",
        "Unverändert.",
        "Rückschlag.",
        "Erreicht.",
    ),
    speakers={
        "patient": "Klient:in",
        "therapist": "Therapeut:in",
        "other": "Weitere Person",
        None: "Unbekannt",
    },
    categories={
        "history": "{speaker}, Vorgeschichte",
        "goal": "{speaker}, Ziel",
        "response": "{speaker}, Reaktion",
        "appointment": "{speaker}, nächster Termin",
    },
    risk_topics={
        "suicide": "Suizidalität",
        "self_harm": "Selbstverletzung",
        "harm_to_others": "Fremdgefährdung",
        "abuse": "Gewalt oder Missbrauch",
    },
    risk_statuses={
        "disclosed": "{topic}, berichtet.",
        "denied": "{topic}, verneint.",
        "unclear": "{topic}, unklar.",
    },
    shortened="(Gekürzt: bitte Transkript lesen.)",
    topics="Themen: {}.",
    medication="Medikation: {drug}",
    uncertain="{fact} (zu prüfen)",
    suggestion="{fact} (zu prüfen, möglicherweise {suggestion})",
    mark="Markiert bei {time}.",
)


def get_note_strings(language: str | None) -> NoteStrings:
    return GERMAN if language == "de" else ENGLISH
