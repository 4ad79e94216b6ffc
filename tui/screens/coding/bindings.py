"""Key bindings of the coding screen. The codebook's keys are handled by the screen itself."""

from textual.binding import Binding, BindingType

from localization import N_

# id suffix (stored in user keymaps), keys, action, description, tooltip
_FOOTER_BINDINGS = [
    (
        "next",
        "space",
        "go_to_next(1)",
        N_("Next"),
        N_("Go to the next turn to code, disagreement or proposal"),
    ),
    ("choose", "enter", "choose_code", N_("Codes"), N_("Choose a code from the list, with its definition")),
    (
        "accept",
        "a",
        "accept_candidate(0)",
        N_("Accept"),
        N_("Accept the first rater’s code, or the proposal"),
    ),
    ("accept_second", "s", "accept_candidate(1)", N_("Accept second"), N_("Accept the second rater’s code")),
    ("remove", "x", "remove_code", N_("No code"), N_("Remove the code here, or decide that none applies")),
    ("undo", "u,backspace,ctrl+z", "undo", N_("Undo"), N_("Undo the last change")),
    ("finish", "f", "finish", N_("Finish"), N_("Finish your coding, so that it can be compared")),
    ("label", "l", "correct_label", N_("Behaviour"), N_("Correct the built-in behaviour or talk type")),
    ("agreement", "g", "show_agreement", N_("Agreement"), N_("Kappa and alpha for this session")),
    ("play", "p", "toggle_playback", N_("Play"), N_("Play from the cursor, or pause")),
]
_HIDDEN_BINDINGS = [
    (
        "previous",
        "b",
        "go_to_next(-1)",
        N_("Previous"),
        N_("Go to the previous turn, disagreement or proposal"),
    ),
    ("redo", "ctrl+y", "redo", N_("Redo"), N_("Redo the change that was undone")),
    (
        "grow_end",
        "shift+right,right_square_bracket",
        "resize(0, 1)",
        N_("Extend at end"),
        N_("Include the next word"),
    ),
    (
        "shrink_end",
        "shift+left,left_square_bracket",
        "resize(0, -1)",
        N_("Shorten at end"),
        N_("Leave out the last word"),
    ),
    ("grow_start", "comma", "resize(-1, 0)", N_("Extend at start"), N_("Include the word before")),
    ("shrink_start", "full_stop", "resize(1, 0)", N_("Shorten at start"), N_("Leave out the first word")),
    (
        "sentence",
        "equals_sign",
        "select_sentence",
        N_("Select sentence"),
        N_("Select the sentence at the cursor"),
    ),
]

CODING_BINDINGS: list[BindingType] = [
    Binding(keys, action, name, show=group is _FOOTER_BINDINGS, id=f"coding.{id_suffix}", tooltip=tooltip)
    for group in (_FOOTER_BINDINGS, _HIDDEN_BINDINGS)
    for id_suffix, keys, action, name, tooltip in group
]
