"""Solve the everyday equations on default settings, and set each estimated error beside the true one.

python scripts/benchmarks/everyday.py [NAME ...] [--suite fractional|pinnacle] [--seed N] [--out FOLDER]

PINNacle's tasks get a tolerance and a time limit each. The references of its two flows need `pip install ".[peer]"`.
"""

import argparse
import json
from pathlib import Path

import pandas as pd
from equations import fractional, held_out, pinnacle, tuned_on
from timing import save, show, timed

MOST_SECONDS = 235
"""For the solve, so that the whole process ends within four minutes."""
SUITES = {
    "everyday": {problem.__name__: problem for problem in (*tuned_on.PROBLEMS, *held_out.PROBLEMS)},
    "fractional": fractional.PROBLEMS,
    "pinnacle": pinnacle.PROBLEMS,
}
PROBLEMS = {name: problem for suite in SUITES.values() for name, problem in suite.items()}


def solve_here(name: str, seed: int) -> dict:
    """The errors are those of the worst field."""
    import classic_pinn as cp

    known = PROBLEMS[name]()
    tolerance, seconds = pinnacle.LIMITS.get(name, (cp.Settings.tolerance, MOST_SECONDS))
    solution = cp.solve(known.problem, cp.Settings(tolerance=tolerance), seed=seed, max_seconds=seconds)
    remedies = [stage.split(", ")[1] for stage in solution.stages["name"] if ", " in stage]
    return {
        "status": solution.status,
        "estimate": max(solution.error.values()),
        "error": max(known.errors(solution).values()),
        "remedies": "; ".join(dict.fromkeys(remedies)),
        "solving_seconds": solution.record["seconds"],
        "intervals": "; ".join(
            f"{name} {solution.intervals[name][0]:.4f} to {solution.intervals[name][1]:.4f}, truly {true}"
            for name, true in (known.unknowns or {}).items()
        ),
    }


def solve_apart(name: str, seed: int) -> dict:
    figures, printed = timed("python", __file__, name, "--seed", seed, "--child")
    found = json.loads(printed.splitlines()[-1]) if not figures.pop("exit") else {"status": "failed"}
    is_held_out = PROBLEMS[name] in held_out.PROBLEMS
    return show({"problem": name, "seed": seed, "held_out": is_held_out, **found, **figures})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"some of: {', '.join(PROBLEMS)}")
    parser.add_argument("--suite", choices=SUITES, default="everyday")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=Path("data/results"))
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.names) - set(PROBLEMS):
        parser.error(f"there is no problem called {', '.join(unknown)}")
    if options.child:
        print(json.dumps(solve_here(options.names[0], options.seed)))
        return
    table = pd.DataFrame([solve_apart(name, options.seed) for name in options.names or SUITES[options.suite]])
    save(table, options.out / f"{options.suite}.csv", merge=bool(options.names))


if __name__ == "__main__":
    main()
