"""The Textual app and the command line. Business rules belong in `engine`."""
