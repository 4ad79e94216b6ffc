"""Word error rate, speaker error rate and speed of the speech stage. See docs/figures/speech.md."""
