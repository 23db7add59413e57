"""Fractional derivatives in space and time, as matrices."""
