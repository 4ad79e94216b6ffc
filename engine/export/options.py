"""Export formats, purposes and options. The purpose provides the default of each unset option."""

from dataclasses import dataclass, replace

from engine.core.errors import UserError
from localization import N_


@dataclass(frozen=True)
class Format:
    title: str
    help: str


FORMATS = {
    "json": Format(N_("Session JSON"), N_("The whole analysis and review. therapy-tui imports it again.")),
    "html": Format(N_("Report, HTML"), N_("One file for a browser or for printing.")),
    "docx": Format(N_("Report, Word"), N_("The report as a document to edit.")),
    "note": Format(
        N_("Note, Word and HTML"), N_("The note alone, for the file or a colleague. A draft is marked.")
    ),
    "csv": Format(N_("Tables, CSV"), N_("Sessions, utterances, tags and findings, with a codebook.")),
    "xlsx": Format(N_("Tables, Excel"), N_("The tables as one workbook, with the exact text.")),
    "jsonl": Format(N_("Tables, JSON Lines"), N_("The tables for pandas and R, with the exact text.")),
    "vtt": Format(N_("Subtitles, VTT"), N_("For sessions that have times.")),
    "f4": Format(N_("Text for MAXQDA"), N_("A paragraph an utterance, with f4 time stamps.")),
    "qdpx": Format(
        N_("REFI-QDA project"), N_("For MAXQDA, ATLAS.ti, NVivo and QualCoder, with the tags as codes.")
    ),
    "audio": Format(
        N_("Recording"), N_("Ogg Opus. Only with real names, since a voice identifies its speaker.")
    ),
    "audit": Format(N_("Audit entries"), N_("Who did what to the session, and when. Only with real names.")),
    "history": Format(
        N_("Earlier texts"),
        N_(
            "Corrections, note versions and the client's details. Only with real names. "
            "A client's copy has removed text only on request."
        ),
    ),
}
TABLE_FORMATS = ("csv", "xlsx", "jsonl")
IDENTIFYING_FORMATS = ("audio", "audit", "history")


@dataclass(frozen=True)
class Purpose:
    description: str
    formats: tuple[str, ...]
    pseudonymise: bool = False
    notes: bool = True
    rejected: bool = False
    removed_text: bool = True  # in the history format
    exclude_withdrawn: bool = False
    single_client: bool = False


PURPOSES = {
    "record": Purpose(N_("My own records"), ("json", "html", "docx", "csv", "audit")),
    "supervision": Purpose(
        N_("Supervision"), ("json", "html", "docx"), pseudonymise=True, exclude_withdrawn=True
    ),
    "research": Purpose(
        N_("Research"),
        ("json", *TABLE_FORMATS, "qdpx"),
        pseudonymise=True,
        notes=False,
        exclude_withdrawn=True,
    ),
    "client": Purpose(
        N_("The client's copy"),
        ("json", "html", *IDENTIFYING_FORMATS),
        rejected=True,
        removed_text=False,
        single_client=True,
    ),
    "note": Purpose(N_("The note alone"), ("note",)),
}


@dataclass(frozen=True, kw_only=True)
class ExportOptions:
    """The field names are the keywords of `engine.api.export`. None selects the purpose's default."""

    purpose: str = "record"
    formats: tuple[str, ...] | None = None
    pseudonymise: bool | None = None
    notes: bool | None = None
    rejected: bool | None = None
    removed_text: bool | None = None
    private_notes: bool = False
    keep_variables: tuple[str, ...] = ()  # study variables that are exempt from pseudonymization
    recipients: tuple[str, ...] = ()  # age or SSH public keys; with none, an AES zip is written
    overwrite: bool = False

    def resolve_purpose(self) -> Purpose:
        """Validate these options, and return the purpose with its defaults overridden by them."""
        if self.purpose not in PURPOSES:
            raise UserError("Invalid purpose. Choose one of {names}.", names=", ".join(PURPOSES))
        defaults = PURPOSES[self.purpose]
        pseudonymise = defaults.pseudonymise if self.pseudonymise is None else self.pseudonymise
        allowed = [name for name in FORMATS if not (pseudonymise and name in IDENTIFYING_FORMATS)]
        requested = {*defaults.formats} & {*allowed} if self.formats is None else {*self.formats}
        if not requested or not requested <= FORMATS.keys():
            raise UserError("Invalid formats. Choose one or more of: {names}.", names=", ".join(FORMATS))
        if disallowed := sorted(requested - {*allowed}):
            raise UserError(
                "{names} cannot be pseudonymised. Leave that out, or use real names.",
                names=" and ".join(disallowed),
            )
        if self.removed_text and "history" not in requested:
            raise UserError("Removed text requires the history format (Earlier texts). Include that format.")
        notes = defaults.notes if self.notes is None else self.notes
        if requested == {"note"} and not notes:
            raise UserError("The note format needs the notes. Include them, or choose another format.")
        removed_text = defaults.removed_text if self.removed_text is None else self.removed_text
        return replace(
            defaults,
            formats=tuple(name for name in FORMATS if name in requested),
            pseudonymise=pseudonymise,
            notes=notes,
            rejected=defaults.rejected if self.rejected is None else self.rejected,
            removed_text=removed_text and "history" in requested,
        )
