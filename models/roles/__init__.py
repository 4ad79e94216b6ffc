"""Predicts the speaker role and the therapist behavior from text in its dialogue context."""
