"""Speaker diarization: combines voice features with the role model's predictions from the text."""
