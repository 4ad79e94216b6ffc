"""The briefing's list: labeled lines that are wrapped to use the height of the screen."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from textual.content import Content
from textual.widgets import OptionList

from localization import format_date
from tui.widgets.wrapping import wrap_text

LABEL_WIDTH = 14
DATE_WIDTH = 12
MAX_ROWS_PER_LINE = 12


@dataclass(frozen=True)
class BriefingLine[T]:
    label: str
    text: Content
    date: date | None
    source: T
    label_style: str = "bold $primary"
    min_rows: int = 1


class BriefingList[T](OptionList):
    DEFAULT_CSS = """
    BriefingList.panel, BriefingList.panel:focus {
        height: 1fr; max-height: 100%; padding: 0; text-wrap: nowrap; scrollbar-gutter: stable;
        & > .option-list--option { padding: 0 0 0 1; }
        & > .option-list--option-highlighted {
            background: $cursor-row; color: $foreground; text-style: none;
        }
    }
    """

    def __init__(self) -> None:
        super().__init__(classes="panel")
        self.lines: Sequence[BriefingLine[T]] = ()

    def set_lines(self, lines: Sequence[BriefingLine[T]]) -> None:
        self.lines = lines
        self._wrap_lines()

    def replace_highlighted(self, line: BriefingLine[T]) -> None:
        self.set_lines([line if index == self.highlighted else old for index, old in enumerate(self.lines)])

    def on_resize(self) -> None:
        self._wrap_lines()

    def _wrap_lines(self) -> None:
        width = max(10, self.size.width - 2 - LABEL_WIDTH - DATE_WIDTH)  # less padding and scrollbar
        # The rest of a very long text is never displayed.
        spans = [wrap_text(line.text.plain[: width * (MAX_ROWS_PER_LINE + 1)], width) for line in self.lines]
        row_counts = _allocate_rows(
            [line.min_rows for line in self.lines], [len(each) for each in spans], self.size.height
        )
        prompts, previous_label = [], None
        for line, line_spans, row_count in zip(self.lines, spans, row_counts, strict=True):
            rows = [line.text[start:end].rstrip() for start, end in line_spans[:row_count]]
            if row_count < len(line_spans):
                rows[-1] = line.text[line_spans[row_count - 1][0] :].truncate(width, ellipsis=True)
            label, previous_label = "" if line.label == previous_label else line.label, line.label
            first_row = Content.assemble(
                Content.styled(label, line.label_style).truncate(LABEL_WIDTH, pad=True),
                rows[0].truncate(width, pad=True),
                ((format_date(line.date) if line.date else "").rjust(DATE_WIDTH), "$muted"),
            )
            prompts.append(Content("\n" + " " * LABEL_WIDTH).join([first_row, *rows[1:]]))
        highlighted = self.highlighted or 0
        self.set_options(prompts)
        self.highlighted = highlighted


def _allocate_rows(min_counts: Sequence[int], needed_counts: Sequence[int], height: int) -> list[int]:
    """Give each line its minimum, then hand out the remaining `height` one row at a time, from the top."""
    counts = list(map(min, min_counts, needed_counts, strict=True))
    free_count = height - sum(counts)
    for limit in range(2, MAX_ROWS_PER_LINE + 1):
        for index, needed_count in enumerate(needed_counts):
            if free_count > 0 and counts[index] < min(limit, needed_count):
                counts[index] += 1
                free_count -= 1
    return counts
