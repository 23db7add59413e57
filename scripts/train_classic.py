"""Train one of the four benchmarks. Copy this file to try your own settings.

python scripts/train_classic.py poisson --out runs/poisson
"""

import argparse
from dataclasses import replace

import classic_pinn as cp
from classic_pinn.benchmarks import NAMES

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("name", choices=NAMES)
parser.add_argument("--out", required=True)
parser.add_argument("--recipe", default="fast", choices=["fast", "paper"])
parser.add_argument("--tolerance", type=float, help="of the residuals on fresh points")
options = parser.parse_args()

benchmark = cp.benchmark(options.name)
settings = benchmark.recipes[options.recipe]
print(benchmark.run(replace(settings, tolerance=options.tolerance or settings.tolerance), options.out, resume=True))
