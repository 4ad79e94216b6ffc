"""Key bindings of the note screen. The footer shows those that fit, in this order."""

from textual.binding import Binding, BindingType

from localization import N_

# id suffix (stored in user keymaps), keys, action, description, tooltip
_FOOTER_BINDINGS = [
    ("done", "enter", "finish_editing", N_("Done"), N_("Finish editing this statement")),
    ("edit", "e,enter", "edit_row", N_("Edit"), N_("Edit this statement, or your text")),
    ("write", "w", "write_in_section", N_("Write"), N_("Write your own text in this section")),
    (
        "remove",
        "x,delete",
        "toggle_removal",
        N_("Remove"),
        N_("Leave this statement out, or bring back the draft’s"),
    ),
    ("turns", "space", "toggle_passages", N_("Source"), N_("Show or hide what was said")),
    (
        "finalise",
        "ctrl+f",
        "finalize_note",
        N_("Finalise"),
        N_("Sign the note; after that it only takes addenda"),
    ),
    ("goal", "g", "add_goal_reference", N_("Goal"), N_("Record the progress on a treatment goal")),
    ("risk", "exclamation_mark", "add_risk_finding", N_("Risk"), N_("Write a risk finding of your own")),
    ("homework", "H", "add_homework", N_("Homework"), N_("Write homework, which the briefing lists")),
    ("addendum", "ctrl+n", "add_addendum", N_("Addendum"), N_("Add to the finalised note")),
    ("export", "E,f6", "export_note", N_("Export"), N_("Write the note as an encrypted document")),
    ("play", "p", "toggle_playback", N_("Play"), N_("Play this statement’s turns, or stop")),
    (
        "private",
        "ctrl+t",
        "toggle_private_note",
        N_("Private"),
        N_("Switch between the note and your private notes"),
    ),
    (
        "versions",
        "ctrl+g",
        "show_versions",
        N_("Versions"),
        N_("List every saved version, and bring one back"),
    ),
    (
        "copy",
        "ctrl+o",
        "copy_note",
        N_("Copy"),
        N_("Put the note on the clipboard, where other programs can read it"),
    ),
]
_HIDDEN_BINDINGS = [
    ("draft", "ctrl+d", "choose_template", N_("Template"), N_("Draft the note with another template")),
    ("review", "r", "open_review", N_("Review"), N_("Open the review at this statement’s turns")),
    ("undo", "u,ctrl+z", "undo_edit", N_("Undo"), N_("Undo the last change")),
    ("next", "down,j", "move_cursor(1)", N_("Next"), N_("Go to the next statement")),
    ("previous", "up,k", "move_cursor(-1)", N_("Previous"), N_("Go to the previous statement")),
    ("next_section", "tab", "move_section(1)", N_("Next section"), N_("Go to the next section")),
    (
        "previous_section",
        "shift+tab",
        "move_section(-1)",
        N_("Previous section"),
        N_("Go to the previous section"),
    ),
    (
        "turns_down",
        "shift+down",
        "scroll_passages(3)",
        N_("Scroll source down"),
        N_("Scroll down in what was said"),
    ),
    ("turns_up", "shift+up", "scroll_passages(-3)", N_("Scroll source up"), N_("Scroll up in what was said")),
]

# With priority, a key that opens the editor takes effect before the next key is routed.
NOTE_BINDINGS: list[BindingType] = [
    *(
        Binding(
            keys, action, name, group is _FOOTER_BINDINGS, id=f"note.{suffix}", tooltip=tooltip, priority=True
        )
        for group in (_FOOTER_BINDINGS, _HIDDEN_BINDINGS)
        for suffix, keys, action, name, tooltip in group
    ),
    Binding("f1", "keys", N_("Keys"), id="page.keys", tooltip=N_("List and change the keys")),
]
