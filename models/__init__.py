"""The networks, their training, and the model store."""
