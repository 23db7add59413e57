"""Figures, reports and saved runs."""
