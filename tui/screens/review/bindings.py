"""Key bindings of the review screen. The footer shows those that fit, in this order."""

from textual.binding import Binding, BindingType

from engine.core.formatting import LABEL_NAMES
from engine.core.session import LABELS
from localization import N_

# id suffix (stored in user keymaps), keys, action, description, tooltip
_FOOTER_BINDINGS = [
    ("next", "space", "go_to_open_entity(1)", N_("Next"), N_("Go to the next decision, or open tag")),
    (
        "accept",
        "a",
        "decide_entity('accepted')",
        N_("Accept"),
        N_("Accept or confirm this, and go to the next"),
    ),
    (
        "reject",
        "x",
        "decide_entity('rejected')",
        N_("Reject"),
        N_("Reject or dismiss this, and go to the next"),
    ),
    ("undo", "u,backspace,ctrl+z", "undo", N_("Undo"), N_("Undo the last change")),
    ("play", "p", "toggle_playback", N_("Play"), N_("Play from the cursor, or pause")),
    ("edit", "e,enter", "edit_text", N_("Edit"), N_("Correct the words of this turn")),
    ("note", "n", "open_note", N_("Note"), N_("Write the note for this session")),
    ("insight", "t,i", "open_insight", N_("Insight"), N_("Talk time, questions, silences and signals")),
    ("status", "s", "cycle_status", N_("Status"), N_("Change the status of this tag or risk finding")),
    ("role", "r", "toggle_role", N_("Speaker"), N_("Assign this turn to the other speaker")),
    ("filter", "f", "choose_filter", N_("Filter"), N_("Show only one type, speaker or state")),
    ("export", "E", "open_export", N_("Export"), N_("Write an encrypted bundle of this session")),
]
_HIDDEN_BINDINGS = [
    (
        "previous",
        "b",
        "go_to_open_entity(-1)",
        N_("Previous"),
        N_("Go to the previous decision, or open tag"),
    ),
    (
        "full",
        "F",
        "toggle_full_review",
        N_("Full review"),
        N_("Switch between all tags and the short review"),
    ),
    (
        "add_risk",
        "exclamation_mark",
        "add_risk_finding",
        N_("Add risk finding"),
        N_("Add a risk finding on this turn"),
    ),
    ("past", "P", "toggle_past", N_("Past"), N_("Mark this tag as over, or as current again")),
    ("suggestion", "y", "accept_suggestion", N_("Use suggestion"), N_("Use the suggested medication name")),
    ("value", "m", "correct_fact", N_("Correct value"), N_("Type the right medication, dose or score")),
    ("card_down", "shift+down", "scroll_card(3)", N_("Scroll quote down"), N_("Read on in a long quotation")),
    ("card_up", "shift+up", "scroll_card(-3)", N_("Scroll quote up"), N_("Go back in a long quotation")),
    ("redo", "U,ctrl+y", "redo", N_("Redo"), N_("Redo the change that was undone")),
    (
        "accept_alike",
        "A",
        "decide_matching_entities('accepted')",
        N_("Accept all identical"),
        N_("Accept every tag on these words"),
    ),
    (
        "reject_alike",
        "X",
        "decide_matching_entities('rejected')",
        N_("Reject all identical"),
        N_("Reject every tag on these words"),
    ),
    ("type", "l", "choose_label", N_("Type"), N_("Change a tag’s type or a finding’s topic, or add a tag")),
    *(
        (
            label.lower(),
            str(digit),
            f"set_label('{label}')",
            LABEL_NAMES[label],
            N_("Give these words this tag"),
        )
        for digit, label in enumerate(LABELS, 1)
    ),
    (
        "grow_end",
        "shift+right,right_square_bracket",
        "resize_span(0, 1)",
        N_("Extend at end"),
        N_("Include the next word"),
    ),
    (
        "shrink_end",
        "shift+left,left_square_bracket",
        "resize_span(0, -1)",
        N_("Shorten at end"),
        N_("Leave out the last word"),
    ),
    ("grow_start", "comma", "resize_span(-1, 0)", N_("Extend at start"), N_("Include the word before")),
    (
        "shrink_start",
        "full_stop",
        "resize_span(1, 0)",
        N_("Shorten at start"),
        N_("Leave out the first word"),
    ),
    ("order", "o", "toggle_order", N_("Order"), N_("Least certain tags first, or as spoken")),
    (
        "doubt",
        "d",
        "go_to_low_confidence",
        N_("Next uncertain spot"),
        N_("Go to the next uncertain speaker or word"),
    ),
    ("slower", "minus", "change_speed(-1)", N_("Slower"), N_("Play more slowly")),
    ("faster", "plus,equals_sign", "change_speed(1)", N_("Faster"), N_("Play faster")),
    ("split", "c", "split_utterance", N_("Split turn"), N_("Begin a new turn at the cursor")),
    ("join", "j", "join_utterances", N_("Join turns"), N_("Join this turn with the next")),
    ("voice", "v", "choose_speaker", N_("Choose speaker"), N_("Confirm or choose who spoke this turn")),
    ("speaker", "V", "edit_speaker", N_("This speaker"), N_("Set this speaker’s role or name in every turn")),
    ("swap", "R", "swap_roles", N_("Swap speakers"), N_("Swap therapist and client throughout")),
    (
        "refit",
        "g",
        "show_speaker_suggestions",
        N_("Similar voices"),
        N_("See turns that sound like a corrected one"),
    ),
    (
        "original",
        "w",
        "show_earlier_versions",
        N_("Earlier wording"),
        N_("What this turn said before corrections"),
    ),
    ("coding", "C", "open_coding", N_("Coding"), N_("Apply your own codes, or correct the behaviour")),
    ("history", "h", "open_history", N_("Client’s history"), N_("What this client spoke of across sessions")),
]

REVIEW_BINDINGS: list[BindingType] = [
    Binding(keys, action, name, show=group is _FOOTER_BINDINGS, id=f"review.{id_suffix}", tooltip=tooltip)
    for group in (_FOOTER_BINDINGS, _HIDDEN_BINDINGS)
    for id_suffix, keys, action, name, tooltip in group
]

EDIT_DESCRIPTIONS = {
    "accept": N_("accepting a tag"),
    "reject": N_("rejecting a tag"),
    "accept-alike": N_("accepting all identical tags"),
    "reject-alike": N_("rejecting all identical tags"),
    "relabel": N_("a change of type"),
    "add-entity": N_("adding a tag"),
    "status": N_("a change of status"),
    "past": N_("marking a tag as past or current"),
    "span": N_("resizing a tag"),
    "accept-risk": N_("confirming a risk finding"),
    "reject-risk": N_("dismissing a risk finding"),
    "risk-topic": N_("a change of a risk finding’s topic"),
    "risk-status": N_("a change of a risk finding’s status"),
    "add-risk": N_("adding a risk finding"),
    "accept-medication": N_("accepting a medication"),
    "reject-medication": N_("rejecting a medication"),
    "accept-suggestion": N_("using a suggested medication"),
    "correct-medication": N_("correcting a medication"),
    "correct-measure": N_("correcting a questionnaire score"),
    "accept-measure": N_("accepting a questionnaire score"),
    "reject-measure": N_("rejecting a questionnaire score"),
    "accept-concept": N_("accepting a concept"),
    "reject-concept": N_("rejecting a concept"),
    "correct-text": N_("a correction"),
    "confirm-text": N_("confirming the words"),
    "remove-utterance": N_("removing a turn"),
    "split": N_("splitting a turn"),
    "join": N_("joining two turns"),
    "speaker": N_("a change of speaker"),
    "swap-roles": N_("swapping the speakers"),
    "refit-speakers": N_("changing similar voices"),
    "code": N_("applying a code"),
    "remove-code": N_("removing a code"),
    "settle-code": N_("settling a code"),
    "finish-coding": N_("finishing the coding"),
    "merge-codes": N_("importing codes"),
    "propose-codes": N_("proposing codes"),
    "correct-label": N_("correcting a behaviour or talk type"),
    "analyse": N_("a new analysis"),
    "reanalyse": N_("tags renewed"),
    "undo": N_("an undo"),
    "redo": N_("a redo"),
}
