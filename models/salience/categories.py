"""The kinds of sentence in a note. The app imports these, so this module loads no model library."""

from typing import Literal, get_args

NoteCategory = Literal["complaint", "history", "goal", "intervention", "response", "agreement", "appointment"]
NOTE_CATEGORIES: tuple[NoteCategory, ...] = get_args(NoteCategory)
PLAN_CATEGORIES: tuple[NoteCategory, ...] = ("agreement", "appointment")
