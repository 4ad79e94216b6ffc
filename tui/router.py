"""Maps routes to screens. Each screen is imported on first use, to keep start-up fast."""

from tui.shell import routes
from tui.shell.base_screen import BaseScreen


def create_screen(route: routes.Route) -> BaseScreen:
    match route:
        case routes.HomeRoute():
            from tui.screens.home.screen import HomeScreen

            return HomeScreen()
        case routes.SettingsRoute():
            from tui.screens.settings.screen import SettingsScreen

            return SettingsScreen()
        case routes.ReviewRoute(session_id):
            from tui.screens.review.screen import ReviewScreen

            return ReviewScreen(session_id)
        case routes.CodingRoute(session_id):
            from tui.screens.coding.screen import CodingScreen

            return CodingScreen(session_id)
        case routes.InsightRoute(session_id):
            from tui.screens.insight import InsightScreen

            return InsightScreen(session_id)
        case routes.NoteRoute(session_id, show_private):
            from tui.screens.note.screen import NoteScreen

            return NoteScreen(session_id, show_private)
        case routes.HistoryRoute(client_id):
            from tui.screens.history import HistoryScreen

            return HistoryScreen(client_id)
        case routes.BriefingRoute(client_id):
            from tui.screens.briefing.screen import BriefingScreen

            return BriefingScreen(client_id)
        case routes.SearchRoute(client_id):
            from tui.screens.search import SearchScreen

            return SearchScreen(client_id)
        case routes.GoalsRoute(client_id):
            from tui.screens.goals import GoalsScreen

            return GoalsScreen(client_id)
        case routes.ExportRoute(session_ids, purpose):
            from tui.screens.export.screen import ExportScreen

            return ExportScreen(session_ids, purpose)
        case routes.AuditLogRoute(session_id):
            from tui.screens.audit_log.screen import AuditLogScreen

            return AuditLogScreen(session_id)
        case routes.KeysRoute(screen):
            from tui.screens.keymap import KeymapScreen

            return KeymapScreen(screen)
