"""Classification of a client's turns as change talk, sustain talk or neutral."""
