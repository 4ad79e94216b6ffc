"""Actions on a speaker throughout the session: role, name, and the remembered voice."""

from asyncio import to_thread
from textwrap import shorten

from engine.core.session import Role
from engine.review import speakers
from engine.services import therapist_voice
from localization import N_, _
from tui.core.formatting import quote_text
from tui.dialogs.common import ConfirmDialog, InputDialog, SelectDialog
from tui.screens.review.actions import StatusMessage, wrap_review_action
from tui.screens.review.item_actions import ItemActions
from tui.shell.base_screen import run_as_worker
from tui.widgets.wrapping import sanitize_inline

QUOTE_COUNT, MAX_QUOTE_CHARS = 3, 60  # shown before a voice is remembered
ROLE_OPTIONS: dict[Role, str] = {
    "therapist": N_("Is a therapist"),
    "patient": N_("Is a client"),
    "other": N_("Is someone else, such as a relative or an interpreter"),
}


class SpeakerActions(ItemActions):
    @run_as_worker
    async def action_edit_speaker(self) -> None:
        self.playback.stop()
        utterance = self.cursor.utterance
        options: list[tuple[str, str]] = [(_(label), role) for role, label in ROLE_OPTIONS.items()]
        options.append((_("Has a name…"), "name"))
        if utterance.role == "therapist":
            options.append((_("Is me: remember my voice…"), "remember"))
        if await to_thread(therapist_voice.has_therapist_voice, self.vault):
            options.append((_("Forget my remembered voice"), "forget"))
        title = _("{speaker}, in every turn", speaker=self.review.format_speaker_name(utterance))
        choice = await self.show_dialog(SelectDialog(title, options, current=utterance.role))
        if choice in ROLE_OPTIONS:
            self._update_speaker(choice, utterance.speaker)
        elif choice == "name":
            await self._prompt_name()
        elif choice == "remember":
            await self._remember_voice(utterance.speaker)
        elif choice == "forget":
            await to_thread(therapist_voice.forget_therapist_voice, self.vault)
            self.notify(_("Your voice is forgotten."))

    async def _remember_voice(self, speaker: str | None) -> None:
        texts = [u.text for u in self.review.utterances if (u.role, u.speaker) == ("therapist", speaker)]
        quotes = "\n".join(
            quote_text(shorten(sanitize_inline(text), MAX_QUOTE_CHARS, placeholder="…"))
            for text in sorted(texts, key=len, reverse=True)[:QUOTE_COUNT]
        )
        message = _(
            "Your voice is then kept in the vault, and new recordings give it the therapist’s role. A "
            "client’s voice must not be kept. Did you say this yourself?\n\n{quotes}",
            quotes=quotes,
        )
        dialog = ConfirmDialog(
            _("Remember my voice"), message, confirm_label=_("Remember"), default_to_cancel=True
        )
        if await self.show_dialog(dialog):
            await to_thread(therapist_voice.remember_therapist_voice, self.vault, self.session_id, speaker)
            self.notify(_("Your voice is remembered."))

    async def _prompt_name(self) -> None:
        message = _(
            "The review and the note use it where the role alone does not say who spoke. "
            "Another speaker’s name joins the two."
        )
        utterance = self.cursor.utterance
        dialog = InputDialog(_("Name"), message, value=utterance.speaker or "", validate=speakers.parse_name)
        if (name := await self.show_dialog(dialog)) is not None:
            name = speakers.parse_name(name)
            roles = {speaker: role for role, speaker in speakers.list_speakers(self.review.utterances)}
            self._update_speaker(roles.get(name, utterance.role), name)

    @wrap_review_action
    def _update_speaker(self, role: Role | None, speaker: str | None) -> StatusMessage:
        self.review.update_speaker(role, speaker)
        self.background_analysis.clear_suggestions()
        self.background_analysis.start_reanalysis()
        return self.inspector.render_hint_line(
            _("Changed in every turn of this speaker."), ("undo", _("undo"))
        )
