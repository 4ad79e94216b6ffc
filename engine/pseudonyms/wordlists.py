"""Stop words that resemble names. They only suppress replacements; the model does the detection."""

from engine.pseudonyms.normalization import tokenize_folded

# Names only in final position.
NAME_PARTICLES = frozenset(tokenize_folded("van das la le di da al el bin case fall"))
# Parts of a name or label that identify nobody by themselves.
NAME_STOP_WORDS = NAME_PARTICLES | frozenset(
    tokenize_folded(
        "mr mrs ms miss mx dr prof doctor professor herr herrn frau doktor med phil dipl psych jr sr "
        "von de der den die zu the and und of "
        "client patient therapist klient klientin patientin therapeut therapeutin counsellor counselor "
        "interviewer speaker sprecher sprecherin guest gast external extern unknown person participant "
        "session sitzung mum mom dad mama papa mother father mutter vater oma opa grandma grandpa "
        "aunt auntie uncle tante onkel one two three"
    )
)
# Names that are common words in lowercase.
AMBIGUOUS_NAMES = NAME_PARTICLES | frozenset(
    tokenize_folded(
        "will may mark bill rose hope grace joy faith pat sue rob art frank jack ray dawn drew chase grant "
        "miles page long young white black brown green gray grey small little good best day king cook hall "
        "bell hill wood field park price love moon summer can ben max ernst klein gross lang kurz jung alt "
        "neu weiss schwarz braun rot frei reich stark an in so do he man mal war mir hat her"
    )
)
# Words that are capitalized in English and do not identify a client.
CAPITALIZED_STOP_WORDS = frozenset(
    tokenize_folded(
        "i god christ lord christmas easter thanksgiving halloween ramadan new year internet covid "
        "monday tuesday wednesday thursday friday saturday sunday january february march july september "
        "october november december english german french spanish italian chinese american british catholic "
        "muslim jewish bible okay ok facebook instagram whatsapp youtube tiktok netflix google "
        "zoom teams alzheimer parkinson asperger crohn tourette prozac zoloft lexapro xanax valium ativan "
        "ambien adderall ritalin wellbutrin effexor cymbalta seroquel abilify paxil celexa klonopin "
        "tylenol advil ibuprofen sertraline fluoxetine citalopram lithium"
    )
)
# Pronouns, auxiliaries and other frequent words that the model attaches to names in uncased text.
FUNCTION_WORDS = frozenset(
    tokenize_folded(
        "haben habe hast habt hatte hatten bist ist sind seid waren werden wird wurde wurden kann konnte "
        "muss musste soll sollte wollte sagt sagte gesagt meint meinte macht gemacht kommt geht gibt "
        "ich wir ihr sich mich dich uns euch ihn ihm ihnen mein meine nicht auch aber oder dann noch schon "
        "dass weil wenn wie was mit ein eine einen "
        "have has had is are were been does did would could should says told went you they we she him them "
        "his my your not but then that this with when what because"
    )
)
