"""The instruction and the examples for each language. The examples set the style and the length."""

import re
from dataclasses import dataclass

from engine.core.sanitization import collapse_whitespace
from engine.prose.passages import SourcePassage, SpeakerRole

CONTROL_CHARACTERS = re.compile(r'[<>|"]')  # of control tokens, and the end of a quotation


@dataclass(frozen=True)
class Prompt:
    instruction: str
    examples: str
    labels: dict[SpeakerRole, str]
    subjects: dict[SpeakerRole, str]  # every sentence begins with it

    def format_passage(self, passage: SourcePassage) -> str:
        """Return `passage` in one line, and the subject of its sentence in the next."""
        turns = (
            f'{self.labels[role]}: "{collapse_whitespace(CONTROL_CHARACTERS.sub(" ", text))}"'
            for role, text in passage.turns
        )
        return f"{' '.join(turns)}\n{self.subjects[passage.role]}"


ENGLISH = Prompt(
    instruction=(
        "Report the main point of each quotation in one short sentence of a therapy note. "
        "Use only the spoken words, add nothing and do not interpret."
    ),
    examples="""\
Client: "I've just been really tense, I guess, since I lost my job in May."
The client reported being tense since losing their job in May.

Therapist: "So it sounds like you're kind of torn between rest and work, and that's a lot."
The therapist reflected that the client is torn between rest and work.

Therapist: "How is your appetite?" Client: "Not good."
The client described their appetite as not good.

Client: "The thing is, she yelled at me again and I don't wanna go back there."
The client said that she yelled at them again and that they do not want to go back.

Therapist: "What we know is when we avoid things, the fear tends to grow, it gets bigger and bigger."
The therapist explained that avoiding things tends to make fear grow.

Client: "Maybe I could call my sister, I don't know, 'cause I kind of miss her."
The client might call their sister because they miss her.

Therapist: "What would be a first step toward swimming again, do you think?"
The therapist asked about a first step toward swimming again.

""",
    labels={"patient": "Client", "therapist": "Therapist"},
    subjects={"patient": "The client", "therapist": "The therapist"},
)
# The model writes the grammatical masculine, which `neutralize_gender` replaces after the check.
GERMAN = Prompt(
    instruction=(
        "Gib jedes Zitat in einem kurzen Satz in indirekter Rede wieder. "
        "Verwende nur die gesprochenen Wörter, ergänze nichts und deute nicht."
    ),
    examples="""\
Klient: "Ich bin halt total angespannt, seit ich im Mai den Job verloren hab."
Der Klient berichtet, er sei angespannt, seit er im Mai den Job verloren habe.

Therapeut: "Das klingt, als wären Sie so ein bisschen hin- und hergerissen, ja."
Der Therapeut spiegelt, der Klient sei hin- und hergerissen.

Klient: "Vielleicht sollte ich meine Schwester anrufen, ich weiß nicht, ich vermiss sie schon."
Der Klient sagt, er solle vielleicht seine Schwester anrufen.

Therapeut: "Wissen Sie, wenn wir Dinge vermeiden, dann wächst die Angst eben, immer weiter."
Der Therapeut erklärt, wenn man Dinge vermeide, wachse die Angst.

Therapeut: "Was wäre denn ein erster Schritt, was meinen Sie?"
Der Therapeut fragt, was ein erster Schritt wäre.

""",
    labels={"patient": "Klient", "therapist": "Therapeut"},
    subjects={"patient": "Der Klient", "therapist": "Der Therapeut"},
)
PROMPTS = {"en": ENGLISH, "de": GERMAN}
