"""Train one of the four benchmarks. Copy this file to try your own settings.

python scripts/train_classic.py poisson --out runs/poisson
"""

import argparse

import classic_pinn as cp
from classic_pinn.benchmarks import NAMES

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("name", choices=NAMES)
parser.add_argument("--out", required=True)
parser.add_argument("--recipe", default="fast", choices=["fast", "paper"])
parser.add_argument("--tolerance", type=float, help="the relative error to reach")
options = parser.parse_args()

benchmark = cp.benchmark(options.name)
print(benchmark.run(options.recipe, options.out, options.tolerance, resume=True))
