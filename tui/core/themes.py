"""The dark and the light theme. Screens use theme variables instead of literal colors."""

from textual.theme import Theme

DARK_THEME = Theme(
    name="dark",
    dark=True,
    primary="#6cc5b8",
    secondary="#8fb3f0",
    accent="#f0b879",
    success="#93cf8e",
    warning="#ebc874",
    error="#f08a8a",
    foreground="#dde3ea",
    background="#151a21",
    surface="#1c232c",
    panel="#28313d",
    variables={
        "muted": "#94a0ae",
        "line": "#3a4655",
        "cursor-row": "#29474b",
    },
)

LIGHT_THEME = Theme(
    name="light",
    dark=False,
    primary="#126e64",
    secondary="#2f5aa8",
    accent="#9a5310",
    success="#2c7031",
    warning="#825c00",
    error="#b02f35",
    foreground="#232a31",
    background="#faf8f4",
    surface="#f0ede6",
    panel="#e2ded4",
    variables={
        "muted": "#5c6670",
        "line": "#c4bfb3",
        "cursor-row": "#c9e4de",
    },
)

THEMES = (DARK_THEME, LIGHT_THEME)

for _theme in THEMES:
    _theme.variables |= {
        "border": _theme.primary,
        "border-blurred": _theme.variables["line"],
        "block-cursor-background": _theme.variables["cursor-row"],
        "block-cursor-foreground": str(_theme.foreground),
        "block-cursor-text-style": "bold",
        "block-cursor-blurred-background": str(_theme.panel),
        "input-selection-background": _theme.variables["cursor-row"],
        "scrollbar": _theme.variables["line"],
        "scrollbar-hover": _theme.variables["muted"],
        "scrollbar-active": _theme.primary,
        "scrollbar-background": str(_theme.background),
        "scrollbar-background-hover": str(_theme.background),
        "scrollbar-background-active": str(_theme.background),
        "button-focus-text-style": "bold",
    }
