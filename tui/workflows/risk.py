"""The dialogs that ask for the topic and the status of a risk finding."""

from engine.core.session import RiskStatus, RiskTopic
from localization import _
from tui.dialogs.common import SelectDialog
from tui.shell.base_screen import BaseScreen
from tui.widgets.risk import RISK_STATUS_NAMES, RISK_TOPIC_NAMES


async def prompt_topic(screen: BaseScreen, current: RiskTopic | None = None) -> RiskTopic | None:
    options = [(_(name), topic) for topic, name in RISK_TOPIC_NAMES.items()]
    return await screen.show_dialog(SelectDialog(_("Topic of the risk finding"), options, current=current))


async def prompt_status(screen: BaseScreen, current: RiskStatus | None = None) -> RiskStatus | None:
    options = [(_(name), status) for status, name in RISK_STATUS_NAMES.items()]
    return await screen.show_dialog(SelectDialog(_("Status of the risk finding"), options, current=current))
