"""How a run ended, and what to do about it."""

from enum import StrEnum


class Status(StrEnum):
    """Each member is the string that summary.json holds, so `status == "converged"` works too."""

    CONVERGED = "converged"
    # Stopped from outside.
    TIME_LIMIT = "time_limit"
    INTERRUPTED = "interrupted"
    CALLBACK = "callback"
    # Training, or the search of a fit, fell short.
    ITERATION_LIMIT = "iteration_limit"
    STALLED = "stalled"
    EARLY_STOPPING = "early_stopping"
    LINE_SEARCH_FAILED = "line_search_failed"
    NON_FINITE = "non_finite"
    NO_SLOPE = "no_slope"
    # A classical method fell short.
    DIVERGED = "diverged"
    RESOLUTION_LIMIT = "resolution_limit"
    # The equations were solved, but the answer cannot be right.
    IMPOSSIBLE_STATE = "impossible_state"
    DATA_CONFLICT = "data_conflict"
    UNDETERMINED = "undetermined"
    # Of a sweep, and of its rows.
    INCOMPLETE = "incomplete"
    SCHEDULER_LOST = "scheduler_lost"
    FAILED = "failed"
    NOT_RUN = "not_run"

    @property
    def remedy(self) -> str:
        """What to do in general. A result's own `remedy` may know more."""
        return _REMEDIES.get(self, "")

    @property
    def can_resume(self) -> bool:
        """Whether the run was stopped from outside, and so can go on."""
        return self in (Status.TIME_LIMIT, Status.INTERRUPTED, Status.CALLBACK)

    def __repr__(self) -> str:
        return repr(self.value)

    @classmethod
    def _missing_(cls, value: object) -> "Status | None":
        """A run folder that a later release wrote may hold a status that this one does not know. It must still open."""
        if not isinstance(value, str):
            return None
        unknown = str.__new__(cls, value)
        unknown._name_, unknown._value_ = value.upper(), value
        return unknown


_STALLED = "The error stopped falling. Try another seed or a looser tolerance."
_SWEEP_AGAIN = "Run the command again, without --overwrite, to go on with any that did not finish."
_REMEDIES = {
    Status.TIME_LIMIT: "The time limit came first. Allow more seconds, and add --resume to continue.",
    Status.INTERRUPTED: "The run was interrupted. Add --resume to continue.",
    Status.CALLBACK: "A callback stopped the run.",
    Status.ITERATION_LIMIT: "Training used all its iterations. Allow more, or use the default recipe.",
    Status.STALLED: _STALLED,
    Status.EARLY_STOPPING: _STALLED,
    Status.LINE_SEARCH_FAILED: "L-BFGS found no lower loss. Add Gauss–Newton iterations, or loosen the tolerance.",
    Status.NON_FINITE: "The loss was not finite, so the best finite weights were kept. Lower the learning rate.",
    Status.NO_SLOPE: "The case cannot be solved next to these values. Start from others, or narrow the --bounds.",
    Status.DIVERGED: "The time steps failed past the time reached. Try another method, and check the case's units.",
    Status.RESOLUTION_LIMIT: (
        "The finest grid allowed was not enough. Loosen the tolerance, or use the spectral method."
    ),
    Status.IMPOSSIBLE_STATE: (
        "No board can be in the state that these values give. Check the coefficients and their units."
    ),
    Status.DATA_CONFLICT: "The equations cannot meet the readings. Use `fpinn fit` to find values that do.",
    Status.UNDETERMINED: "The conditions leave more than one solution. Add one that tells them apart.",
    Status.INCOMPLETE: _SWEEP_AGAIN,
    Status.SCHEDULER_LOST: _SWEEP_AGAIN,
    Status.FAILED: "Mend what the row's message names, and run the sweep again.",
    Status.NOT_RUN: _SWEEP_AGAIN,
}
