"""Properties of wood and of moist air."""
