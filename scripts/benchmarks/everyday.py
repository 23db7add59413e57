"""Solve the everyday equations on default settings, and set each estimated error beside the true one.

python scripts/benchmarks/everyday.py [NAME ...] [--seed N] [--out FOLDER]
"""

import argparse
import json
from pathlib import Path

import pandas as pd
from equations import held_out, tuned_on
from timing import save, show, timed

MOST_SECONDS = 235
"""For the solve, so that the whole process ends within four minutes."""
PROBLEMS = {problem.__name__: problem for problem in (*tuned_on.PROBLEMS, *held_out.PROBLEMS)}


def solve_here(name: str, seed: int) -> dict:
    """The errors are those of the worst field."""
    import classic_pinn as cp

    known = PROBLEMS[name]()
    solution = cp.solve(known.problem, seed=seed, max_seconds=MOST_SECONDS)
    remedies = [stage.split(", ")[1] for stage in solution.stages["name"] if ", " in stage]
    return {
        "status": solution.status,
        "estimate": max(solution.error.values()),
        "error": max(known.errors(solution).values()),
        "remedies": "; ".join(dict.fromkeys(remedies)),
        "solving_seconds": solution.record["seconds"],
    }


def solve_apart(name: str, seed: int) -> dict:
    figures, printed = timed("python", __file__, name, "--seed", seed, "--child")
    found = json.loads(printed.splitlines()[-1]) if not figures.pop("exit") else {"status": "failed"}
    is_held_out = PROBLEMS[name] in held_out.PROBLEMS
    return show({"problem": name, "seed": seed, "held_out": is_held_out, **found, **figures})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"some of: {', '.join(PROBLEMS)}")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=Path("data/results"))
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.names) - set(PROBLEMS):
        parser.error(f"there is no problem called {', '.join(unknown)}")
    if options.child:
        print(json.dumps(solve_here(options.names[0], options.seed)))
        return
    table = pd.DataFrame([solve_apart(name, options.seed) for name in options.names or PROBLEMS])
    save(table, options.out / "everyday.csv", merge=bool(options.names))
    solved = table[table["error"] <= 1e-3]
    factors = (solved["estimate"] / solved["error"]).map(lambda ratio: max(ratio, 1 / ratio))
    print(
        f"{len(solved)} of {len(table)} reach 1e-3. Their estimates are off by a factor of {factors.max():.2g} at most."
    )


if __name__ == "__main__":
    main()
