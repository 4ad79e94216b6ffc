from tui.screens.home.actions import CLIENT_ACTIONS, SESSION_ACTIONS
from tui.screens.home.bindings import HOME_BINDINGS


def test_workflow_bindings_match_the_action_tables():
    binding_ids = {binding.id for binding in HOME_BINDINGS if binding.action.startswith("run_workflow")}
    assert binding_ids == SESSION_ACTIONS.keys() | CLIENT_ACTIONS.keys()
