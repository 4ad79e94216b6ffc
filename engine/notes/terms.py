"""Extracts content terms, with which the draft measures relevance and redundancy."""

import re
from collections.abc import Iterable

from engine.notes.statements import Candidate

STEM_LENGTH = 6
TRANSCRIBER_NOTE = re.compile(r"\[[^][]*\]")
# English and German inflections in one pattern, since a session can be in any language or mix them.
_SUFFIX = re.compile(r"(?<=\w{3})(?:(?<=(\w))\1?(?:ing|ed)|e[ns]?|s)$")
# English and German function words and conversational words. Words of under three letters are never terms.
_STOP_WORD_TEXT = """
about absolutely actually after again all almost already also always and another any anything anyway are aren
around back because been before being bit both but can cannot cause come comes coming could couldn definitely
did didn does doesn doing don done down each else even ever every everything exactly few for from get gets
getting give goes going gonna good got gotta great guess had has have haven having hear her here hers him his
hmm how huh into isn its just kind kinda know let like little look lot lots made make makes many may maybe
mean might mine more most much must myself never nor not nothing now off okay once one only other our out over
own pretty probably put quite really right said same say saying see seem seems she should some something
sometimes sort sound sounds still stuff such sure take tell than thank thanks that the their them then there
these they thing things think this those though through too until very wanna was wasn way well were what
whatever when where whether which while who why will with won would wouldn yeah yep yes yet you your yourself
aber ähm alle alles als also auch auf aus bei bin bis bisschen bist dabei damit dann das dass dein deine dem
den denke denn der des dich die diese dieser dieses dinge dir doch dort durch eben eher eigentlich ein eine
einem einen einer einfach etwa etwas für ganz gar geht genau gerade gesagt gibt glaube gut hab habe haben halt
hast hat hatte hätte hier ich ihm ihn ihnen ihr ihre immer irgendwie ist jetzt kann kannst kein keine klar
klingt können könnte machen macht mal man mehr mein meine meinem meinen meiner mich mir mit mhm muss nach naja
natürlich nein nen nicht nichts noch nur oder ohne sache sachen sagen schon sehr sein seine sich sie sind
sozusagen über und uns viel viele vielleicht vom von vor war wäre waren weil weiß wenn werde werden wie wieder
wir wird wirklich wissen wohl würde ziemlich zum zur
"""
_HEDGE_TEXT = """
actually bit definitely guess gonna just kind kinda know like little lot maybe mean okay pretty probably
really right say sort stuff thing things think wanna yeah
also eben eigentlich einfach glaube halt irgendwie mal naja okay sozusagen vielleicht weiß
"""
# An ellipsis, an abandoned start, a transcriber's note, or a quotation that begins inside a sentence.
_FRAGMENT = re.compile(r"…|\w(?:--|—|- )|\[|[“„][a-zäöü]")
# Greetings, thanks, arrangements and answers that say nothing.
_SMALL_TALK = re.compile(
    r"\b(?:thanks?|appreciate|(?:nice|good|glad) to (?:see|meet)|see you|any questions|let (?:me|us) know"
    r"|(?:okay|all ?right) (?:with you )?if|danke?|schön, dass|bis (?:dann|bald|zum)"
    r"|noch fragen|(?:okay|ordnung), wenn)\b"
    r"|[“„](?:I don['’]t know|(?:ich )?weiß (?:ich |es )?nicht|keine ahnung)\.[”“]$",
    re.IGNORECASE,
)
STOP_WORDS = frozenset(_STOP_WORD_TEXT.split())
HEDGES = frozenset(_HEDGE_TEXT.split())


def extract_terms(text: str) -> list[str]:
    """Return the numbers and the approximate word stems in `text`, without STOP_WORDS."""
    words = re.findall(r"[^\W\d_]{3,}|\d+", TRANSCRIBER_NOTE.sub(" ", text.lower()))
    return [_SUFFIX.sub("", word)[:STEM_LENGTH] for word in words if word not in STOP_WORDS]


def collect_quoted_terms(candidates: Iterable[Candidate]) -> set[str]:
    return {term for c in candidates for quote in c.statement.quotes for term in extract_terms(quote.text)}


def count_hedges(text: str) -> int:
    return sum(word in HEDGES for word in re.findall(r"\w+", text.lower()))


def is_small_talk(text: str) -> bool:
    return bool(_SMALL_TALK.search(text))


def count_fragments(text: str) -> int:
    return len(_FRAGMENT.findall(text))
