"""A linear classifier on the shared encoder's states, trained on a lab's own codes."""
