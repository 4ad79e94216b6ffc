"""The product's logic, independent of any user interface."""
