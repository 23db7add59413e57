"""Redraw the studies of Sokolovskyy et al. (Materials 2024, 17, 4753), Sections 3.2 to 3.4.

    python scripts/studies                     # all of them
    python scripts/studies density noise       # some
    python scripts/studies --quick

Finished runs are kept under --work, so running it again resumes. The curves come from the networks, and every run is
checked against the classical solution. --quick uses one or two values of each kind and little training.
"""

import argparse
from pathlib import Path

import drying
import learning
from context import Context

STUDIES = drying.STUDIES | learning.STUDIES

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", help=", ".join(STUDIES))
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--workers", type=int, help="processes for the sweeps")
    parser.add_argument("--work", type=Path, default=Path("runs/studies"))
    parser.add_argument("--figures", type=Path, help="by default docs/figures, or with --quick the work folder")
    parser.add_argument("--results", type=Path, help="by default data/results, or with --quick the work folder")
    options = parser.parse_args()
    if unknown := set(options.names) - set(STUDIES):
        parser.error(f"no study is called {', '.join(unknown)}. Choose from {', '.join(STUDIES)}.")
    work = options.work / ("quick" if options.quick else "full")
    figures = options.figures or (work if options.quick else Path("docs/figures"))
    results = options.results or (work if options.quick else Path("data/results"))
    for folder in (work, figures, results):
        folder.mkdir(parents=True, exist_ok=True)
    for name in options.names or STUDIES:
        figure, table = STUDIES[name](Context(work / name, options.quick, options.workers))
        figure.savefig(figures / f"study-{name}.png", dpi=90)
        table.to_csv(results / f"study-{name}.csv", index=False, float_format="%.4g")
        print(f"\n{name}\n{table.to_string(index=False, float_format='{:.4g}'.format)}", flush=True)
