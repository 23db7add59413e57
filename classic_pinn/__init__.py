"""A small, accurate library of physics-informed networks for Keras.

The public names are listed in `__init__.pyi`. Each is imported on first use, so that `--help` and bad input need not
wait for heavy libraries.
"""

import lazy_loader

import fpinn.core  # noqa: F401  Its package sets up BLAS, which must happen before SciPy is imported.

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
