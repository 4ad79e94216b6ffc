import random
from itertools import accumulate

from models.risk.windows import MAX_WINDOW_WORDS, join_segments, plan_windows
from models.text.segments import Segment


def test_joined_segments_are_spans_of_one_text():
    joined = join_segments([Segment("Well. Any plans?", 6, 16, False), Segment.from_text("Nö 👍", "patient")])
    assert [s.text[s.start : s.end] for s in joined] == ["Any plans?", "Nö 👍"]
    assert {segment.text for segment in joined} == {"Any plans? Nö 👍"}


def test_every_target_is_read_once_and_after_its_predecessor():
    rng = random.Random(0)
    for _ in range(200):
        word_offsets = [0, *accumulate(rng.choices((1, 2, 8, 50), k=40))]
        targets = sorted(rng.sample(range(40), rng.randrange(41)))
        plans = list(plan_windows(word_offsets, targets))
        assert [target for _, included in plans for target in included] == targets
        for window, included in plans:
            assert all(target in window and max(target - 1, 0) in window for target in included)
            assert word_offsets[window.stop] - word_offsets[window.start] <= MAX_WINDOW_WORDS
