from textual.color import Color

from tests.support.app_driver import get_screen_text, run_app, wait_until
from tui.core.themes import DARK_THEME
from tui.dialogs.progress import show_progress


async def test_progress_bar_shows_a_percentage_only_for_a_known_fraction(vault):
    async with run_app(vault) as pilot, show_progress(pilot.app.screen, "Importing", "One file") as dialog:
        await wait_until(pilot, "━")
        assert "%" not in get_screen_text(pilot)
        bar_styles = dialog.query_one("#bar").get_component_styles("bar--indeterminate")
        assert bar_styles.color == Color.parse(DARK_THEME.primary)
        assert bar_styles.background == Color.parse(DARK_THEME.variables["line"])
        dialog.set_progress(0.42)
        await wait_until(pilot, "42%")
        dialog.set_progress(None)
        await wait_until(pilot, lambda: "%" not in get_screen_text(pilot))
