"""The use cases shared by all interfaces, each with its consent check, validation and audit entry."""
