import gc
import os

# Two test processes share two cores. This must precede NumPy's import, and children inherit it.
for name in ("OPENBLAS_NUM_THREADS", "TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS"):
    os.environ[name] = "1"

import pytest  # noqa: E402
from helpers import CASES  # noqa: E402

import fpinn  # noqa: E402
from fpinn.core.commands.application import OBJECTS_PER_COLLECTION  # noqa: E402

gc.set_threshold(OBJECTS_PER_COLLECTION)


@pytest.fixture
def slab():
    return fpinn.load_case(CASES / "slab.toml")
