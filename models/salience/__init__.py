"""Selection and categorization of the sentences that belong in a progress note."""
