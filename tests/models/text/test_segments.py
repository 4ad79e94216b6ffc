import numpy as np

from models.text.encoder import TokenOutputs
from models.text.segments import Segment, select_tokens


def test_each_segment_gets_its_own_tokens_and_at_least_one():
    text = "No. Not now.  "
    outputs = TokenOutputs(np.array([(0, 2), (2, 3), (4, 7), (8, 11), (11, 12)]), np.arange(5))
    selected = [select_tokens(Segment(text, *span, True), outputs) for span in [(0, 4), (4, 12), (12, 14)]]
    assert [tokens.tolist() for tokens in selected] == [[0, 1], [2, 3, 4], [4]]
