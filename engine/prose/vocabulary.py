"""The word classes of the check in each language. Any word that is in none of them is a content word."""

import re
from dataclasses import dataclass
from functools import cached_property

from engine.prose.passages import SpeakerRole


@dataclass(frozen=True)
class Vocabulary:
    stemmer: str  # a Snowball algorithm
    substitutions: dict[str, str]  # pattern -> replacement, on lower-case text
    function_words: frozenset[str]  # a sentence may add or omit them
    note_words: frozenset[str]  # reporting verbs and nouns without a claim; matched by stem
    synonyms: dict[str, str]  # word -> its class; matched by stem
    decisive_words: frozenset[str]  # of value, time, cause and advice; never accepted as a paraphrase
    qualifiers: dict[str, str]  # word -> its class, which applies to the terms of its clause
    qualifies_whole_clause: bool  # otherwise a qualifier applies only to the terms after it
    persons: dict[str, str]  # word -> its class; a person other than the speakers
    conjunctions: frozenset[str]  # each starts a clause
    first_person: frozenset[str]
    second_person: frozenset[str]
    speaker_pronouns: frozenset[str]  # the third-person pronouns that replace the first and second person
    role_nouns: dict[SpeakerRole, re.Pattern[str]]
    assent_pattern: re.Pattern[str]  # at the start of an answer
    dissent_pattern: re.Pattern[str]
    question_pattern: re.Pattern[str]  # a sentence that reports a question
    topic_pattern: re.Pattern[str]  # a sentence that names a topic and asserts nothing about it
    remark_pattern: re.Pattern[str]  # a sentence whose content cannot be read as about the therapist
    reflection_pattern: re.Pattern[str]
    supplement_pattern: re.Pattern[str]  # the start of a part without which a sentence is still complete
    agreement_pattern: re.Pattern[str]  # only the quoted plan may state an agreement
    risk_pattern: re.Pattern[str]  # such a passage is never rewritten, even without a risk finding

    @cached_property
    def ignored_words(self) -> frozenset[str]:
        return self.function_words | self.first_person | self.second_person | self.speaker_pronouns


def _split_words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _split_classes(text: str) -> dict[str, str]:
    """`text` has comma-separated classes. The first word of a class is its name."""
    return {word: words[0] for words in map(str.split, text.split(",")) for word in words}


ENGLISH = Vocabulary(
    stemmer="english",
    substitutions={
        r"(?<=[a-z])-(?=[a-z])": " ",
        r"\bsuggest(?:ed|ing)(?= that)": "said",  # without "that" it is advice
        r"(?:^|(?<=[.,] )|\band |\bplease )(?:write|say|note|pretend|imagine|suppose) (?:down )?that\b": "if",
        r"\bcan'?t\b|\bcannot\b|\bunable\b|\binability\b|\bcould(?:n't| not)": "not",
        r"\bwon't\b": "will not",
        r"n't\b": " not",
        r"'ll\b": " will",
        r"'d\b(?! been| had)": " would",
        r"'(?:s|m|re|ve|d)\b": "",
        r"\bgonna\b|\bgoing to (?=be|have|do|get|try|go|make|take|start)": " will ",
        r"\bwould (?:really )?(?:like|love)\b": "want",
        r"\bused to\b": "formerly",
        r"\b(?:have|has|had|having|got) to\b": "must",
        r"\b(?:unsure|uncertain(?:ty)?|not (?:really )?(?:sure|know))\b": "unsure",
        r"\b(?:reluctan(?:t|ce)|unwilling(?:ness)?)\b": "not want",
        r"\bdislike": "not like",
        r"\bun(?=comfort|pleas|happy|health|aware)": "not ",
        r"\b(?:give|giving|gave|given) up\b": "stop",
        r"\bcut(?:s|ting)? (?:down|back)\b": "reduce",
        r"\bwork(?:s|ed|ing)? out\b": "workout",
        r"\bin need\b": "needing help",
        r"\bnot (?:so|very|too|really)\b": "not",
        r"\bhard time\b": "difficulty",
        r"^(?:how|what) about\b(?! if)": "maybe",
        r"\b(?:you know|i mean),|, you know\b|\bno(?=[,.!])|\b(?:kind|sort) of\b|\ba (?:little )?bit\b": "",
        r"\b(?:asked|inquired)( the client)? if\b": r"asked\1 whether",
        r"\b(?:sounds?|seems?|looks?|feels?|felt|feeling|things?|something|stuff) (?:like|as if)\b": "",
        r"\bnot only\b|\bprovid\w+ (?=information)|\bas well\b": "",
    },
    function_words=_split_words("""
        a about actually ah also although am an and any anything anyway are around as at basically be been
        being between both but by did do does doing done during else even for from get gets getting got gotten
        guess had has have having here honestly how however in including into is it its itself just kinda
        literally lot lots mean now obviously of oh ok okay on or out over own pretty probably quite really
        regarding right some something somewhat sort still stuff such than that the then there these thing
        things this those though to totally toward towards uh um up very was way were what whatever where
        whether which while who why with wow yeah yep yes
    """),
    note_words=_split_words("""
        acknowledged added addition addressed amount approach asked aspect associated behavior believed
        certain clarified commented confirmed consume consumption currently described details different
        discussed emphasized experience explained explored expressed factors feel felt find found focus
        frequency general habits highlighted idea identified impact indicated information inquired intake
        involved issue level matter mentioned noted observed overall particularly pattern perspective pointed
        questioned rated reasons recognized reflected related remarked reported said say seek sense shared
        situation specific stated status summarized tendency think thought topic understanding use various
        view
    """),
    synonyms=_split_classes("""
        go went gone, make made, take took taken, come came, know knew known aware, see saw seen, tell told,
        drink drank drunk alcohol, eat ate eaten food diet, sleep slept, lose lost loss, give gave given, keep
        kept continue maintain, leave left, hear heard, buy bought purchase, start begin began, hard difficult
        difficulty tough struggle trouble challenge problem, talk speak spoke conversation, typically usually
        normally, lately recently, scared afraid fear frightened scary, worry concern, big large significant,
        more increase, less fewer reduce reduction decrease lower, life lives, like enjoy love, job work
        employment, home house, exercise workout, smoke cigarette, relief relieved, pay paid, better improve,
        worse worsen,
        affect effect consequences, choose chose choice, ready readiness prepared, angry anger mad, anxious
        anxiety, tired fatigue, sick ill illness, money financial, benefit advantage, group crowd, help
        support assist, day daily, week weekly, often frequently, because cause since due so lead led result,
        when whenever, break broke broken, meet met, year annually yearly, month monthly, important importance
        priority prioritize, thank appreciate
    """),
    decisive_words=_split_words("""
        accept after again all already always bad because before better deny encourage every fail first good
        hide high increase instruct last less low negative next often only past positive propose rarely refuse
        reject severe success urge well when worse worsen
    """),
    qualifiers=_split_classes("""
        not no never nothing nobody none neither nor without hardly barely lack, if unless, will plans
        planning intends, maybe might may perhaps possibly possible possibility potential potentially likely
        can could would able ability suggested suggesting suggests considering considers, want wants wanted
        wanting wanna desire hope hopes hoped hoping wish wishes wished goal aims, must should gotta need
        needs needed needing advised recommended, try tries tried trying attempted attempting, formerly
        previous previously, stop stops stopped stopping quit quits quitting, almost nearly
    """),
    qualifies_whole_clause=False,
    persons=_split_classes("""
        he, him, his, she, her, they them, someone somebody person people others individuals, mother mom mum
        moms mommy mummy, father dad daddy, parents, wife, husband, partner, boyfriend, girlfriend, son,
        daughter, brother, sister, friend friends, boss, doctor doctors, child children kid kids, grandmother
        grandma, grandfather grandpa
    """),
    conjunctions=_split_words("although because but cause however since so though when while which"),
    first_person=_split_words("i me my mine myself we us our ours ourselves"),
    second_person=_split_words("you your yours yourself"),
    speaker_pronouns=_split_words("they them their theirs themselves themself"),
    role_nouns={"patient": re.compile(r"\bclient\b"), "therapist": re.compile(r"\btherapist\b")},
    assent_pattern=re.compile(r"\W*(?:yes|yeah|yep|right|exactly|sure|absolutely|i (?:am|do)\.)(?!\w)"),
    dissent_pattern=re.compile(r"\W*(?:no|nope|nah|not really|never)\b"),
    question_pattern=re.compile(r"the \w+ (?:also )?(?:asked|inquired|questioned)\b"),
    topic_pattern=re.compile(
        r"the therapist (?:also )?(?:asked|inquired|explored|questioned|discussed|provided information"
        r"|explained the (?!client))|the client (?:is|was) (?:unsure|uncertain) "
    ),
    remark_pattern=re.compile(r"the therapist (?:also )?\w+ed (?:that|the|an?|how|on|about)\b"),
    reflection_pattern=re.compile(r"the therapist (?:also )?(?:reflected|acknowledged)\b"),
    supplement_pattern=re.compile(
        r",? (?:but|because|due to|despite)\b|, (?:and|which|as|with|\w+ing|\w+ly)\b"
    ),
    agreement_pattern=re.compile(r"\b(?:agree|commit|promis|decided|homework|schedul(?:ed|ing)|assign)"),
    risk_pattern=re.compile(
        r"\b(?:suicid|kill|(?:die|dead|alive)\b|overdos|self.?harm|abus|assault|rap(?:e|ing)|molest|violen"
        r"|(?:hurt|harm|cut|hang|burn)\w* \w+self|end(?:ing)? (?:it|\w+ life)"
        r"|(?:hit|beat)\w* (?:me|you|him|her)\b)"
    ),
)

GERMAN = Vocabulary(
    stemmer="german",
    substitutions={
        r"'s\b": " es",
        r"\b(?:ich meine?|weißt du|wissen du|wissen sie),|\b(?:nicht wahr|oder nicht)\?": "",
        r"\b(an|auf|aus|ab|ein|mit|vor|nach|zu|weg|um|zurück|weiter|durch|klar)zu(?=\w{2,}en\b)": r"\1",
        r"\bnicht nur\b|\bimmer noch\b|\bnoch immer\b": "",
        r"\b(?:(?:weiß|wisse) (?:es )?nicht|nicht (?:weiß|sicher)|keine ahnung)\b": "unsicher",
        r"\b(?:schreibe?|schreiben sie|notiere?|notieren sie), dass\b": "wenn",
        r", (?=dass\b|ob\b)": " ",
        r"(?<=^der klient )(?:gibt|gab)\b|\b(?:schlägt|schlug) vor,?": "",
    },
    function_words=_split_words("""
        aber ach also als am an auch auf aus bei beim bereits bin bisschen bist da dabei dafür damit dann
        daran darauf darüber darum das dass davon dazu dem den denn der derzeit des die dies diese diesem
        diesen dieser dieses doch dort dran drauf drüber drum durch eben echt ehrlich eigentlich ein eine
        einem einen einer eines einfach es etwas für ganz gar genau gerade gesagt gewesen hab habe haben halt
        hast hat hatte hatten hier im in ins irgendwie ist ja jedoch jetzt mal man mit na nach naja natürlich
        ne nein nen noch nun ob oder oh okay quasi richtig schon sehr sei seien selbst sich sind so sondern
        sowie sozusagen total um und vom von wahrscheinlich war waren warum was welche welcher welches wer
        werden wie wird wirklich wo wobei worden wurde zu zum zur ziemlich zurzeit über
    """),
    note_words=_split_words("""
        aktuell antwortet äußert bemerkt berichtet beschreibt besprechen bestätigt betont denkt dinge
        empfindet erkennt erklärt erkundigt erläutert erwähnt erzählt fest findet fragt fühlt gefühl glaubt
        hin meint merkt methode punkte sachen sagt schildert situation spiegelt stellt teilt thema weist zeigt
    """),
    synonyms=_split_classes("""
        wissen weiß weißt wusste gewusst bewusst, essen iss isst gegessen, geben gibt gab, sehen seh sieht
        siehst gesehen, nehmen nehm nimmt nimmst genommen, gehen geh geht ging, sprechen besprochen spricht
        sprichst reden red, helfen hilft geholfen unterstützen, mögen mag magst, bekommen bekommt kriegen
        kriegst kriegt, tun tu tue tut tust getan machen mach macht gemacht, schwer schwierig schwierigkeiten
        probleme, anfangen angefangen beginnen begonnen, sorge besorgt, arbeit job, weniger reduzieren, mehr
        größer erhöhen steigern, weil deshalb deswegen wegen aufgrund
    """),
    decisive_words=_split_words("""
        ablehnen alle besser bestreitet bevor erfolgreich ermutigt gut hoch immer jeden lehnt letzte mehr
        nachdem nächste negativ niedrig nur oft positiv rät schlecht schlechter seit selten verneint vor weil
        weniger wieder
    """),
    qualifiers=_split_classes("""
        not nicht nichts nie niemals niemand kein keine keinem keinen keiner keines ohne kaum, if wenn falls,
        maybe vielleicht möglicherweise möglich eventuell vermutlich würd würde würden würdest könnte könnten
        könntest könnt wäre wär wären hätte hätten überlegt, can können kann kannst könne konnte, will werd
        werde wirst plant, want wollen will willst wolle wollte wollten wolltest möchte möcht möchten möchtest
        ziel wunsch, must sollen soll solle sollst sollte sollten müssen muss musst müsse müsste müssten müsst
        musste empfiehlt, try versuchen versuch versuche versucht, formerly früher, stop aufhören aufgehört,
        almost fast
    """),
    qualifies_whole_clause=True,
    persons=_split_classes("""
        er ihn ihm, sie ihr ihre ihrem ihren ihrer ihres ihnen, jemand leute menschen, mutter mama mom, vater
        papa dad, eltern, frau, mann, sohn, tochter, bruder, schwester, freund freunde freunden, freundin
        freundinnen, chef, arzt, kind kinder kindern
    """),
    conjunctions=_split_words("aber sondern weil"),
    first_person=_split_words("ich mich mir mein meine meinem meinen meiner meines wir uns unser unsere"),
    second_person=_split_words("du dich dir dein deine deinem deinen deiner deines"),
    speaker_pronouns=_split_words("er ihn ihm sein seine seinem seinen seiner seines"),
    role_nouns={
        "patient": re.compile(r"\bklient(?:en)?\b"),
        "therapist": re.compile(r"\btherapeut(?:en)?\b"),
    },
    assent_pattern=re.compile(r"\W*(?:ja|genau|stimmt|richtig|klar)\b"),
    dissent_pattern=re.compile(r"\W*(?:nein|nee|nö|eher nicht|nie)\b"),
    question_pattern=re.compile(r"der \w+ (?:fragte?|erkundigte?)\b"),
    topic_pattern=re.compile(r"der therapeut (?:fragte?|erkundigte?|bespricht)\b"),
    remark_pattern=re.compile(r"der therapeut (?:erklärt|erläutert|betont|erwähnt|bemerkt|stellt|weist)"),
    reflection_pattern=re.compile(r"der therapeut (?:spiegelte?)\b"),
    supplement_pattern=re.compile(r", (?:aber|da|obwohl|um|weil|wobei|insbesondere)\b"),
    agreement_pattern=re.compile(
        r"vereinbar|verspr[eio]ch|zugestimmt|einverstanden|hausaufgabe|beschl[io]e?[sß]"
    ),
    risk_pattern=re.compile(
        r"suizid|selbstmord|selbstverletz|umzubringen|umbring|\btöte|\btot\b|\bsterben|überdosis|\britz|missbrauch"
        r"|gewalt|\bschlägt|\bgeschlagen|\banzutun|\bantun|leben (?:zu )?nehmen|nicht mehr leben"
    ),
)
VOCABULARIES = {"en": ENGLISH, "de": GERMAN}
