"""Fractional heat and moisture transfer in drying wood.

The public names are listed in `__init__.pyi`. Each is imported on first use, so that `--help` and bad input need not
wait for heavy libraries.
"""

import os

import lazy_loader

# Idle BLAS threads otherwise spin for a tenth of a second, and so take the cores that TensorFlow needs in between.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
