"""Fitting the model and the usual drying curves to measurements."""
