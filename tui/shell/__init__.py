"""The base classes of the app and its screens, and the routes between screens."""
