"""Adam, NAdam, SGD and RMSProp from the same initial weights, with L-BFGS and Gauss–Newton beside them.

python scripts/compare_optimizers.py data/studies/slab.toml --out runs/optimizers
python scripts/compare_optimizers.py poisson --out runs/optimizers-poisson
"""

import argparse
from pathlib import Path

import classic_pinn as cp
import fpinn
from classic_pinn.benchmarks import NAMES


def entry(problem: str, seed: int):
    if problem in NAMES:
        benchmark = cp.benchmark(problem)
        return cp.Training(benchmark.problem, benchmark.recipes["fast"], seed).entry(benchmark.errors)
    return fpinn.DryingProblem(fpinn.load_case(problem), fpinn.Training(adaptive=False), seed).entry()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("problem", help=f"a case file of one timed step, or one of {', '.join(NAMES)}")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--epochs", type=int, default=2000)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--rates", type=float, nargs="+", default=[3e-4, 1e-3, 3e-3, 1e-2, 3e-2, 1e-1])
    parser.add_argument("--optimizers", nargs="+", default=["adam", "nadam", "sgd", "rmsprop"])
    options = parser.parse_args()
    try:
        contest = fpinn.compare_optimizers(
            lambda seed: entry(options.problem, seed), options.epochs, options.seeds, options.rates, options.optimizers
        )
    except fpinn.InputError as error:
        parser.error(str(error))
    options.out.mkdir(parents=True, exist_ok=True)
    contest.runs.to_csv(options.out / "runs.csv", index=False)
    contest.history.to_csv(options.out / "history.csv", index=False)
    contest.plot().savefig(options.out / "optimizers.png")
    print(contest)


if __name__ == "__main__":
    main()
