import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from models.text.encoder import (
    MARGIN_TOKENS,
    MAX_CACHED_TOKENS,
    WINDOW_TOKENS,
    Encoder,
    create_state_cache,
    iter_sliding_windows,
)
from tests.support import tiny_models


@settings(deadline=None, derandomize=True)
@given(st.integers(0, 3000), st.sampled_from([126, WINDOW_TOKENS, 510]))
def test_windows_cover_each_token_once_with_margins(length, size):
    tokens, covered = list(range(length)), []
    for window, keep in iter_sliding_windows(length, size):
        assert len(tokens[window]) <= size
        assert window.start == 0 or keep.start >= MARGIN_TOKENS
        assert window.stop == length or len(tokens[window]) - keep.stop >= MARGIN_TOKENS
        covered += tokens[window][keep]
    assert covered == tokens


def test_encoder_returns_one_output_per_token(bert):
    encoder = Encoder(bert, lambda ids, mask: ids[..., None], create_state_cache())
    words = [tiny_models.WORDS[i * i % len(tiny_models.WORDS)] for i in range(700)]
    short, long = encoder.encode(lambda states, mask: states, ["sad", " ".join(words)])
    assert [tiny_models.VOCABULARY[int(value)] for value in long.values[:, 0]] == words
    assert [" ".join(words)[start:end] for start, end in long.offsets] == words
    assert short.values.shape == (1, 1)


def test_state_cache_is_bounded():
    states = create_state_cache()
    for index in range(1000):
        states[(index,) * 190] = np.zeros((190, 1))
    assert MAX_CACHED_TOKENS - 190 < sum(map(len, states)) <= MAX_CACHED_TOKENS
