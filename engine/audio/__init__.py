"""Audio capture, decoding and playback, and the sample format that they share."""

import numpy as np
from numpy.typing import NDArray

SAMPLE_RATE = 16000

type AudioBlock = NDArray[np.int16]  # (channels, frames) at SAMPLE_RATE, with one or two channels
