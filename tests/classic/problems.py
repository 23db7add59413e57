"""Small problems and settings that several tests share."""

import classic_pinn as cp

LINE, SQUARE = cp.Interval(0, 1), cp.Box(x=(0, 1), y=(0, 1))
DIRECT = cp.Settings(epochs=0, lbfgs=0)
TINY = cp.Settings(depth=2, width=5, interior=20, boundary=16, initial=16)
