"""What users write: quantities, case files, schedules and measurement tables."""
