import re
import time
from itertools import chain

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.pseudonyms.identifiers import find_identifier_spans, find_suspected_spans
from engine.pseudonyms.identifiers.search import RULES_BY_KIND
from engine.pseudonyms.identifiers.web_addresses import EMAIL_RULE, LINK_RULES
from engine.pseudonyms.matching import Matcher
from engine.pseudonyms.rewriting import rewrite_text
from engine.pseudonyms.terms import PseudonymMap, Term

TOKENS = ["oh", "double", "five", "twenty", "first", "März", "elf", "and", "07", "mg", *"K²İ٣ ,-./"]


@pytest.mark.parametrize(
    "annotated",
    [
        "It's <oh seven nine double oh, eight hundred, two five one>.",
        "<Null eins sechs null, zweiunddreißig, vierundfünfzig, elf>. Zu Hause die <37 12 09>.",
        "<0171 234567>, zwei Tage später",
        "My insurance is <AB 65 43 21 D>, the policy <TR-9082-M>, the plate <MV21 ZPD>.",
        "born on <April ninth, nineteen seventy-six>. The funeral was on <10/17>.",
        "am <neunzehnten sechsten neunzehnhundertachtundsechzig>, in der <Ulmenstraße elf> in <90402> Fürth",
        "Da stand <R 771 204>. Aktenzeichen <7 C 118/24>, Kennzeichen <FÜ-AK 38>.",
        "We left <31 Foxglove Crescent>. my postcode is <b12 8qx> until <march 14>",
        "born in <nineteen oh five>. Ich bin <two thousand and three> geboren",
        "It's <O-K-A-F-O-R> oder <P wie Paula, E, T, Z>.",
        "It's <Zero eight six. One two nine. Four five two seven>. Born in '<84>, policy <bx 4471 k>.",
        "Off from <3/14 to 3/20>. I'm in <BT9>, and was 14 Sarah says. It was <June, uh, the eleventh>.",
        "Seit ich allein wohne, ist die Wut 3. Gewicht 47,5, BMI 16,2. Sertralin 75, Miete 1340 im Monat.",
        "<Hauptstr.12>, <Am Markt 3> in <neun sechs null vier sieben> Bamberg",
        "It's <jo underscore lee eighty at uni dash york dot ac dot uk>, or <Tom Punkt Roth ät web de>.",
        "<Null eins sechs null, und dann fünfmal die vier, nein, die fünf>. <Neunzehnachtzig> geboren.",
        "The card says <B as in boy, four four one>. Es ist <Ka, Er, U Umlaut, Ge>, <Am Alten Hafen 7>.",
        "a ford <kp nineteen xrt>. It's <27 Elm>, then <4817>. Nguyen, <NGUYEN>. The wedding's <3-14>.",
        "Sie wohnt zwei Häuser weiter, in der <sechsundzwanzig>. Das war <März/April 2020>.",
        "Down to 50 Zoloft, 2 x 100. BP 120/80, since 2019, about 1250, and 4-7-8 breathing.",
        "Beim P H Q neun sind es 14, CORE-10, twenty six. Im Winter 28. Ich nehme ASS hundert.",
        "I take 100-150 mg, 1-0-1, two hundred milligrams, 25mg, for ten, fifteen years.",
        "My scores were 17, 12, 13, 8, and the PHQ-9 is 14. It is 6/10. Oh, one more.",
        "Total 19. Then anger 7, Strain 6.",
        "Zwanzig, neunzehn, achtzehn, siebzehn. Um 8:30 nehme ich 2,5 mg, für 1.200 Euro.",
        "The second one may help. I, I, I had C-B-T in my 20s, a 20 minute drive.",
    ],
)
def test_only_identifiers_are_matched(annotated):
    text = re.sub("[<>]", "", annotated)
    matches = [text[start:end] for start, end, _ in find_identifier_spans(text)]
    assert matches == re.findall("<(.*?)>", annotated)


def test_each_rule_matches_its_example():
    for rule in chain([EMAIL_RULE], LINK_RULES, *RULES_BY_KIND.values()):
        text = re.sub("[<>]", "", rule.example)
        matches = [text[start:end] for start, end in rule.find_spans(text)]
        assert matches == re.findall("<(.*?)>", rule.example)


def test_spelled_name_gets_pseudonym_of_name():
    matcher = Matcher([Term("Jo Meier", "client", "known")], PseudonymMap())
    assert rewrite_text("Meier, also M-E-I-E-R", matcher) == "[Client], also [Client]"


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(TOKENS)))
def test_spans_are_sorted_and_within_text(tokens):
    for text in (" ".join(tokens), "".join(tokens)):
        offsets = [offset for start, end, _ in find_identifier_spans(text) for offset in (start, end)]
        assert offsets == sorted(offsets)
        assert all(0 <= offset <= len(text) for offset in offsets)


@pytest.mark.parametrize(
    "unit", ["1", "1, ", "zero ", "a-", "A ", "a", "1:11 ", "a dot ", "a at ", "Ab ", "12345, a, ", "a."]
)
def test_matching_time_is_linear(unit):
    def measure_cpu_seconds(count):
        start = time.process_time()
        find_identifier_spans("5 " + unit * count)
        return time.process_time() - start

    assert measure_cpu_seconds(1500) < 30 * measure_cpu_seconds(150) + 0.05


@pytest.mark.parametrize(
    "text", ["It helps. (00:20)", "Sertraline 50 mg (03:10, 03:44, 05:01)", "PHQ-9: 14 (1:02:03, 1:04:05)"]
)
def test_citations_are_neither_replaced_nor_suspected(text):
    assert not [*find_identifier_spans(text), *find_suspected_spans(text)]
