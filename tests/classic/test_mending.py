"""What happens after training stalls."""

import numpy as np
import pytest
from equations import tuned_on
from problems import DIRECT

import classic_pinn as cp
from fpinn import InputError
from fpinn.core.backend import keras

NO_FIGURES = {"figures": lambda solution: {}}


@pytest.mark.slow
@pytest.mark.parametrize(
    "name, remedy", [("robertson", "windows"), ("thin_fin", "thin along y"), ("blasius", "began again")]
)
def test_a_stall_is_mended(name, remedy):
    known = getattr(tuned_on, name)()
    solution = cp.solve(known.problem)
    assert solution.status == "converged"
    assert remedy in repr(solution)
    assert max(known.errors(solution).values()) < DIRECT.tolerance


def test_windows_repeat_with_the_seed_and_can_be_stopped_resumed_and_loaded(tmp_path):
    known, t = tuned_on.sir(), np.linspace(0, 160, 81)
    calm = cp.solve(known.problem, DIRECT)
    assert calm.status == "converged"
    assert len(calm.record["window_ends"]) > 2
    assert max(known.errors(calm).values()) < DIRECT.tolerance

    seen, in_the_last_window = [], len(calm.history) - 5
    stop = [lambda now: seen.append(now) or len(seen) == in_the_last_window]
    stopped = cp.solve(known.problem, DIRECT, tmp_path, callbacks=stop, **NO_FIGURES)
    assert stopped.status == "callback"
    assert "There are no values beyond t =" in repr(stopped)
    reached = t <= stopped.record["window_ends"][-1]
    assert cp.load(tmp_path).predict(t=t)["I"].notna().tolist() == reached.tolist()

    resumed = cp.solve(known.problem, DIRECT, tmp_path, resume=True, **NO_FIGURES)
    assert resumed.history["loss"].tolist() == calm.history["loss"].tolist()
    loaded = cp.load(tmp_path)
    assert loaded.predict(t=t).equals(calm.predict(t=t))
    assert loaded.error == calm.error
    assert np.abs(loaded.evaluate(lambda s: s.S_t + 3e-7 * s.S * s.I, t=t)).max() < 10
    whole = keras.saving.load_model(tmp_path / "network.keras")(t[:, None])
    np.testing.assert_allclose(whole, calm.predict(t=t)[["S", "I"]], rtol=1e-12)


@pytest.mark.slow
def test_a_solution_that_blows_up_ends_there():
    solution = cp.solve(cp.Problem(None, "u", lambda s: s.u_t - s.u**2, [cp.Initial("u", 1)], time=(0, 2)), DIRECT)
    assert solution.status == "stalled"
    assert "blow up" in solution.remedy
    assert solution.record["window_ends"][-1] == pytest.approx(1, abs=1e-3)
    assert solution.predict(t=[0.5, 1.5])["u"].tolist() == pytest.approx([2, np.nan], rel=1e-4, nan_ok=True)


def test_a_scale_for_a_name_that_the_problem_lacks_is_refused():
    with pytest.raises(InputError, match="'v'"):
        cp.solve(tuned_on.logistic().problem, cp.Settings(scales={"v": 1}))
