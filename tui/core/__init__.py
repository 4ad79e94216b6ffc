"""Formatting, the keymap, status text and themes, shared by every other layer of the interface."""
