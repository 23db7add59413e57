"""Train the twin networks on a drying case. Copy this file to try your own settings.

python scripts/train_fpinn.py data/studies/slab.toml --out runs/slab
"""

import argparse

import fpinn

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("case")
parser.add_argument("--out", required=True)
parser.add_argument("--recipe", default="fast", choices=["fast", "paper"])
parser.add_argument("--epochs", type=int)
options = parser.parse_args()


def report(progress):
    if progress.iteration % 10 == 0:
        print(f"{progress.stage:>13} {progress.iteration:5}  loss {progress.loss:.2e}  error {progress.error:.2e}")


training = fpinn.Training(recipe=options.recipe, depth=8, width=40, optimizer="adam", epochs=options.epochs)
print(fpinn.solve(options.case, options.out, training=training, callbacks=[report], resume=True))
