"""Lists a screen's key bindings for the footer, the keys screen and the command palette."""

from collections.abc import Mapping
from dataclasses import dataclass

from textual.binding import Binding
from textual.dom import DOMNode
from textual.keys import format_key
from textual.screen import Screen

from localization import translate_deferred

KEY_LABELS = {"escape": "esc", "enter": "enter", "backspace": "bksp", "delete": "del"}


@dataclass(frozen=True)
class BoundAction:
    """A binding that has an id, with all keys that trigger it."""

    node: DOMNode
    binding: Binding
    keys: tuple[str, ...]
    enabled: bool

    @property
    def id(self) -> str:
        return self.binding.id or ""

    @property
    def description(self) -> str:
        return translate_deferred(self.binding.description)

    @property
    def tooltip(self) -> str:
        return translate_deferred(self.binding.tooltip)

    @property
    def key_label(self) -> str:
        return self.binding.key_display or format_key_label(self.keys[0])

    async def run(self) -> None:
        await self.node.app.run_action(self.binding.action, self.node)


def format_key_label(key: str) -> str:
    """Return `key` with its modifiers spelled out: `ctrl+p` instead of Textual's `^p`."""
    *modifiers, base_key = key.split("+")
    return "+".join([*modifiers, KEY_LABELS.get(base_key) or format_key(base_key)])


def get_active_actions(screen: Screen[object]) -> list[BoundAction]:
    """Return the active bindings that have an id. Textual's built-in cursor and editing keys have none."""
    actions_by_id: dict[str, BoundAction] = {}
    for key, (node, binding, enabled, _tooltip) in screen.active_bindings.items():
        if binding.id:
            previous_keys = actions_by_id[binding.id].keys if binding.id in actions_by_id else ()
            actions_by_id[binding.id] = BoundAction(node, binding, (*previous_keys, key), enabled)
    nodes = dict.fromkeys(action.node for action in actions_by_id.values())
    declared_ids = dict.fromkeys(binding.id for node in nodes for _key, binding in node._bindings)
    return [
        actions_by_id[action_id] for action_id in declared_ids if action_id in actions_by_id
    ]  # `active_bindings` puts rebound keys last


def get_all_actions(screen: Screen[object], keymap: Mapping[str, str]) -> list[BoundAction]:
    """Return all bindings that have an id, including inactive ones and those of unfocused widgets."""
    actions_by_id: dict[str, BoundAction] = {}
    for node in (*screen.walk_children(), screen, screen.app):
        for key, binding in node._bindings:  # Textual has no public view of inactive bindings
            if binding.id and binding.id in keymap:
                keys = tuple(keymap[binding.id].split(","))
                actions_by_id[binding.id] = BoundAction(node, binding.with_key(keys[0]), keys, True)
            elif binding.id:
                previous_keys = actions_by_id[binding.id].keys if binding.id in actions_by_id else ()
                actions_by_id[binding.id] = BoundAction(node, binding, (*previous_keys, key), True)
    return sorted(actions_by_id.values(), key=lambda action: action.id.startswith(("page.", "app.")))
