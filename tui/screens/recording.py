"""The recording screen and the workflow that opens it. The live transcript is hidden by default."""

from asyncio import create_task, to_thread
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.widgets import Digits, Static

from engine.audio.input_devices import MicrophoneUnavailableError, list_microphones
from engine.core.errors import UserError
from engine.core.formatting import format_timestamp
from engine.core.session import SessionKind
from engine.jobs import JobUpdate
from engine.services.recording import LiveSession
from engine.vault import Client
from localization import N_, _, ngettext
from tui.core.formatting import format_length, render_progress_bar, truncate_start
from tui.core.messages import format_message
from tui.dialogs.common import ConfirmDialog, InputDialog
from tui.shell.base_screen import BaseScreen, run_as_worker
from tui.workflows import clients
from tui.workflows.preferences import select_microphone

LEVEL_METER_WIDTH = 40
METER_LABEL_WIDTH = 12
METER_DECAY = 0.06  # for each update; a slow decay makes a meter easier to read
MAX_LIVE_TRANSCRIPT_CHARS = 240


async def record_session(
    screen: BaseScreen, client: Client | None, kind: SessionKind = "session"
) -> str | None:
    """Start a recording or reopen the running one. Return its session id, or None if cancelled."""
    shell = screen.shell
    if shell.recording and kind == "dictation":
        raise UserError("A recording is running. Stop it before you dictate.")
    if not shell.recording:
        warning = _("This is the sample vault: a recording made here is gone when you quit.")
        if shell.demo and not await screen.show_dialog(
            ConfirmDialog(_("Only a trial"), warning, confirm_label=_("Record a trial"), danger=True)
        ):
            return None
        client = client or await clients.select_client(screen, _("Record a session with"))
        if not client or not (kind == "dictation" or await clients.ensure_consent(screen, client)):
            return None
        async with shell.recording_lock:
            if shell.recording:  # the key was pressed twice
                return None
            shell.recording = await _start_recording(screen, client, kind)
    if live_session := shell.recording:
        await screen.show_dialog(RecordingScreen(live_session))
    return live_session.id if live_session else None


async def _start_recording(screen: BaseScreen, client: Client, kind: SessionKind) -> LiveSession | None:
    """Start capturing. If the microphone fails, prompt for another and retry without leaving the workflow."""
    while True:
        try:
            return await to_thread(
                LiveSession,
                screen.vault,
                screen.jobs,
                client.id,
                screen.settings.microphone,
                kind,
                video_call=screen.settings.video_call and kind != "dictation",
            )
        except MicrophoneUnavailableError as error:
            if not screen.settings.microphone and not await to_thread(list_microphones):
                raise
            message = f"{format_message(error.message)}\n\n{_('Or record with another microphone:')}"
            if not await select_microphone(screen, message):
                return None


class RecordingScreen(BaseScreen):
    TITLE = N_("Recording")
    DEFAULT_CSS = """
    RecordingScreen {
        #recorder { height: 1fr; align: center middle; }
        #recorder > * { width: 72; text-align: center; }
        #time { margin: 1 0; }
        #levels { height: 2; }
        #marks { height: 1; margin-top: 1; color: $accent; }
        #warning { height: 3; margin-top: 1; }
        #transcript { height: 6; display: none; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "space",
            "toggle_pause",
            N_("Pause"),
            id="record.pause",
            tooltip=N_("Pause or resume; a pause is not stored"),
        ),
        Binding(
            "m",
            "add_mark",
            N_("Mark"),
            id="record.mark",
            tooltip=N_("Mark this moment for the review and note"),
        ),
        Binding(
            "s",
            "stop_recording",
            N_("Stop"),
            id="record.stop",
            tooltip=N_("End the recording and analyse it"),
        ),
        Binding(
            "v",
            "toggle_video_call",
            N_("Video call"),
            id="record.call",
            tooltip=N_("Record the computer's sound too, or stop doing so; the choice is remembered"),
        ),
        Binding(
            "d",
            "switch_microphone",
            N_("Microphone"),
            id="record.device",
            tooltip=N_("Continue with another microphone"),
        ),
        Binding(
            "M",
            "add_mark_with_note",
            N_("Mark + text"),
            id="record.mark_note",
            tooltip=N_("Mark this moment, and type a few words that show in the review"),
        ),
        Binding(
            "w",
            "toggle_transcript",
            N_("Words"),
            id="record.words",
            tooltip=N_("Show or hide the words as they are heard"),
        ),
    ]

    def __init__(self, live_session: LiveSession) -> None:
        super().__init__()
        self.live_session = live_session
        self._displayed_levels = [0.0, 0.0]  # of the microphone and the system audio
        self._live_transcript = ""

    def compose_body(self) -> ComposeResult:
        with Vertical(id="recorder"):
            yield Static(" ", id="state")
            yield Digits(id="time")
            yield Static(" ", id="device", classes="muted")
            yield Static(id="levels")
            yield Static(id="marks")
            yield Static(id="warning")
        transcript_panel = Static(
            _("Words appear here a while after they are spoken."), id="transcript", classes="panel muted"
        )
        transcript_panel.border_title = _("Rough transcript")
        yield transcript_panel

    def on_mount(self) -> None:
        self.sub_title = self.vault.clients.get(
            self.vault.sessions.get_info(self.live_session.id).client_id
        ).name
        self.app.clear_notifications()  # they may name another client
        self.shell.job_updates.subscribe(self, self._handle_job_update)
        # Cached because the timer can fire after the widgets are removed, while the screen closes.
        self._widgets_by_id = {
            widget.id: widget for widget in self.query("#recorder > Static").results(Static)
        }
        self._elapsed_time_display = self.query_one(Digits)
        self.set_interval(0.1, self._update_display)
        self._update_display()

    def _update_display(self) -> None:
        if not self.is_current:
            return
        capture = self.live_session.capture
        self._displayed_levels = [
            max(level, displayed - METER_DECAY)
            for level, displayed in zip(
                (capture.microphone_level, capture.system_audio_level), self._displayed_levels, strict=True
            )
        ]
        lines = {
            "state": self._format_state(),
            "levels": self._render_meters(),
            "device": Content(capture.microphone_name or _("The system's microphone")).truncate(
                58, ellipsis=True
            ),
            "marks": Content(self._describe_marks()),
            "warning": Content.styled(
                format_message(capture.warning), "bold $error" if capture.current_error else "$warning"
            ),
        }
        for widget_id, line in lines.items():
            widget = self._widgets_by_id[widget_id]
            if not (isinstance(widget.content, Content) and widget.content.is_same(line)):
                widget.update(line, layout=False)
        if self._elapsed_time_display.value != format_timestamp(capture.seconds):
            self._elapsed_time_display.update(format_timestamp(capture.seconds))

    def _render_meters(self) -> Content:
        microphone_level, system_audio_level = self._displayed_levels
        if self.live_session.capture.has_system_audio:
            second_row = self._render_meter(_("Call"), system_audio_level)
        elif self.live_session.kind == "dictation":
            second_row = Content()
        else:
            hint = _(
                "On a video call? Press {key} to record both sides.", key=self.get_key_label("record.call")
            )
            second_row = Content.styled(hint, "$muted")
        return Content("\n").join([self._render_meter(_("Microphone"), microphone_level), second_row])

    def _render_meter(self, label: str, level: float) -> Content:
        filled, unfilled = render_progress_bar(level, LEVEL_METER_WIDTH)
        color = "$muted" if self.live_session.capture.paused else "$warning" if level > 0.97 else "$success"
        return Content.assemble(label.ljust(METER_LABEL_WIDTH), (filled, color), (unfilled, "$line"))

    def _describe_marks(self) -> str:
        if not (marks := self.live_session.marks):
            return ""
        if self.live_session.unsaved_marks:
            return _("⚑ A mark is waiting to be saved")
        return ngettext(
            "⚑ {count} mark, the last at {time}",
            "⚑ {count} marks, the last at {time}",
            len(marks),
            time=format_timestamp(marks[-1]),
        )

    def _format_state(self) -> Content:
        if self.live_session.capture.stopped and self.live_session.capture.current_error:
            return Content.styled(
                _("■ Stopped. Press {key} to save.", key=self.get_key_label("record.stop")), "bold $warning"
            )
        if self.live_session.capture.paused:
            return Content.styled(
                _("‖ Paused. Press {key} to resume.", key=self.get_key_label("record.pause")), "bold $warning"
            )
        if self.live_session.kind == "dictation":
            return Content.styled(_("● Dictation: record only your own voice"), "bold $error")
        if self.live_session.capture.has_system_audio:
            return Content.styled(_("● Recording a video call"), "bold $error")
        return Content.styled(_("● Recording"), "bold $error")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "toggle_video_call" or self.live_session.kind != "dictation"

    def _handle_job_update(self, update: JobUpdate) -> None:
        if update.session_id == self.live_session.id and update.text:
            self._live_transcript = truncate_start(
                f"{self._live_transcript} {update.text}", MAX_LIVE_TRANSCRIPT_CHARS
            )
            self.query_one("#transcript", Static).update(Content(self._live_transcript))

    def action_toggle_pause(self) -> None:
        self.live_session.capture.paused = not self.live_session.capture.paused

    @run_as_worker
    async def action_add_mark(self) -> None:
        await to_thread(self.live_session.add_mark)

    @run_as_worker
    async def action_add_mark_with_note(self) -> None:
        # The dialog opens at once: while the mark is saved, typed letters would run this screen's actions.
        mark_task = create_task(to_thread(self.live_session.add_mark))
        message = _("A few words for the review. The recording continues.")
        note = await self.show_dialog(InputDialog(_("Moment marked"), message))
        seconds = await mark_task
        if note:
            await to_thread(self.live_session.save_mark, seconds, note)

    @run_as_worker
    async def action_toggle_video_call(self) -> None:
        await to_thread(self.live_session.toggle_video_call)
        self.shell.update_settings(video_call=self.live_session.capture.has_system_audio)

    def action_toggle_transcript(self) -> None:
        transcript_panel = self.query_one("#transcript")
        transcript_panel.display = not transcript_panel.display

    @run_as_worker
    async def action_switch_microphone(self) -> None:
        if await select_microphone(self):
            await to_thread(self.live_session.capture.switch_microphone, self.settings.microphone)

    @run_as_worker
    async def action_stop_recording(self) -> None:
        if await self.show_dialog(
            ConfirmDialog(
                _("Stop recording"),
                _("End the session's recording now?"),
                confirm_label=_("Stop"),
                cancel_label=_("Keep recording"),
            )
        ):
            await self.shell.stop_recording()
            duration = format_length(self.live_session.capture.seconds)
            self.notify(
                _("Saved: {duration}, encrypted. The analysis runs in the background.", duration=duration)
            )
            if self.shell.top_main_screen is self:
                self.dismiss()

    def action_back(self) -> None:
        if self.shell.recording:
            self.notify(
                _(
                    "The recording continues. Press {key} to return to it.",
                    key=self.get_key_label("app.recording"),
                )
            )
        self.dismiss()
