"""A lab's own codes: the codebook, coding, agreement between raters, and proposals from a classifier."""
