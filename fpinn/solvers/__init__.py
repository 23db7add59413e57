"""The three methods, and the check that every run gets."""
