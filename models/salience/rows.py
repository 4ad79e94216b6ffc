"""The training rows of the salience task."""

from itertools import groupby
from typing import Annotated, Literal

from msgspec import Meta, Struct

from models.salience.categories import NoteCategory
from models.text.rows import NonBlankText
from models.text.segments import Segment


class AnnotatedSentence(Struct, frozen=True):
    text: NonBlankText
    role: Literal["therapist", "patient"]
    category: NoteCategory | None = None
    importance: Literal[0, 1, 2] = 0


class AnnotatedSession(Struct, frozen=True):
    sentences: Annotated[tuple[AnnotatedSentence, ...], Meta(min_length=1)]
    lang: str = "all"

    def to_segments(self, *, join_turns: bool = True) -> list[Segment]:
        """Return a segment for each sentence. With `join_turns`, its text is the speaker's whole turn."""
        if not join_turns:
            return [Segment.from_text(sentence.text, sentence.role) for sentence in self.sentences]
        segments = []
        for role, turn in groupby(self.sentences, lambda sentence: sentence.role):
            texts = [sentence.text for sentence in turn]
            turn_text, start = " ".join(texts), 0
            for text in texts:
                segments.append(Segment(turn_text, start, start + len(text), role == "patient"))
                start += len(text) + 1
        return segments
