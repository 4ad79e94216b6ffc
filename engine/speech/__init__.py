"""Speech recognition: converts audio blocks to words with timestamps."""
