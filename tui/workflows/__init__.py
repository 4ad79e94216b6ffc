"""Operations that run as a sequence of dialogs and have no screen of their own."""
