"""Key bindings of the home screen, in footer order. User keymaps store the ids, so never change one."""

from textual.binding import Binding, BindingType

from localization import N_


def _bind_action(
    keys: str, binding_id: str, action: str, description: str, tooltip: str, *, show: bool = False
) -> Binding:
    return Binding(keys, action, description, show=show, id=binding_id, tooltip=tooltip)


def _bind_workflow(
    keys: str, binding_id: str, description: str, tooltip: str, *, show: bool = False
) -> Binding:
    """Bind `keys` to the entry `binding_id` of `SESSION_ACTIONS` or `CLIENT_ACTIONS`."""
    return _bind_action(keys, binding_id, f"run_workflow({binding_id!r})", description, tooltip, show=show)


HOME_BINDINGS: list[BindingType] = [
    _bind_action(
        "enter", "home.open", "open_selection", N_("Open"), N_("Go to the sessions, or open one"), show=True
    ),
    _bind_action(
        "r", "home.record", "record_session", N_("Record"), N_("Record a session with this client"), show=True
    ),
    _bind_action(
        "i",
        "home.import_files",
        "import_files",
        N_("Import"),
        N_("Import recordings, transcripts or a bundle"),
        show=True,
    ),
    _bind_workflow("p", "client.briefing", N_("Briefing"), N_("Prepare for the next session"), show=True),
    _bind_action(
        "w",
        "home.entry",
        "add_entry",
        N_("Entry"),
        N_("A call, a no-show, an unrecorded session or a dictation"),
        show=True,
    ),
    _bind_action(
        "m", "home.menu", "show_menu", N_("More"), N_("Everything else for this session or client"), show=True
    ),
    Binding(
        "slash",
        "open_search",
        N_("Search"),
        id="home.search",
        tooltip=N_("Find words in transcripts and notes"),
        priority=True,  # the app handles it before it dispatches the query's first keys
    ),
    _bind_action(
        "s",
        "home.settings",
        "open_settings",
        N_("Settings"),
        N_("Language, theme, lock, microphone, passphrase"),
        show=True,
    ),
    _bind_workflow("n", "session.note", N_("Note"), N_("Draft or read the session's note"), show=True),
    _bind_workflow(
        "h", "client.history", N_("History"), N_("Symptoms, triggers and coping over time"), show=True
    ),
    _bind_workflow("g", "client.goals", N_("Goals"), N_("Diagnosis, goals and their progress"), show=True),
    _bind_action("S", "client.score", "add_score", N_("Score"), N_("Type in a questionnaire score")),
    _bind_workflow("t", "session.insight", N_("Insight"), N_("Talk time, silences and signals"), show=True),
    _bind_workflow(
        "e", "session.export", N_("Export"), N_("Write the session to an encrypted bundle"), show=True
    ),
    _bind_action("c", "home.new_client", "add_client", N_("New client"), N_("Add a client"), show=True),
    _bind_workflow("R", "session.review", N_("Review"), N_("Read, hear and correct the transcript")),
    _bind_workflow("x", "session.cancel", N_("Cancel analysis"), N_("Remove the session from the queue")),
    _bind_workflow(
        "a", "session.analyse", N_("Analyse again"), N_("Set the language and number of speakers")
    ),
    _bind_workflow("d", "session.redate", N_("Change date"), N_("Give the session another date")),
    _bind_workflow("M", "session.move", N_("Move session"), N_("File the session under another client")),
    _bind_workflow(
        "j", "session.join", N_("Attach recording"), N_("Add the audio to an imported transcript")
    ),
    _bind_workflow("L", "session.log", N_("Session log"), N_("Who did what with this session")),
    _bind_workflow(
        "delete", "session.erase", N_("Erase session"), N_("Erase the session, or only its audio")
    ),
    _bind_workflow("f2", "client.rename", N_("Rename client"), N_("Change the client's name")),
    _bind_workflow("v", "client.vocabulary", N_("Vocabulary"), N_("Names and terms to spell correctly")),
    _bind_workflow("C", "client.consent", N_("Consent"), N_("Enter or withdraw the client's consent")),
    _bind_workflow("E", "client.export", N_("Export client"), N_("Write all their sessions to one bundle")),
    _bind_workflow("G", "client.merge", N_("Merge clients"), N_("Combine two records of the same person")),
    _bind_workflow("A", "client.archive", N_("Archive"), N_("Archive the client, or reactivate them")),
    _bind_workflow("X", "client.erase", N_("Erase client"), N_("Erase the client and all their sessions")),
    _bind_action(
        "b", "home.backup", "create_backup", N_("Back up"), N_("Write the whole vault to one encrypted file")
    ),
    _bind_action("l", "home.audit_log", "open_audit_log", N_("Audit log"), N_("Who did what, and when")),
    _bind_action(
        "V", "home.verify", "verify_vault", N_("Verify"), N_("Check every file and record, and repair damage")
    ),
    _bind_action(
        "q", "home.quit", "quit", N_("Quit"), N_("Close the vault; the queue resumes next time"), show=True
    ),
    Binding("left,escape", "focus_list('Sidebar')"),
    Binding("right", "focus_list('SessionList')"),
]
