"""The one place that imports TensorFlow and Keras, so that start-up is quiet and happens only when needed."""

import os

from fpinn.core.errors import InputError

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# oneDNN has no float64 kernels for us, and announces itself before the log level applies.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
# Otherwise TensorFlow reserves nearly all the memory of every GPU that it sees.
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")

# Keras chooses its back end once, on import, and this variable outranks keras.json. The user's value is put back
# afterwards, for the programs that this one starts.
_users_backend = os.environ.get("KERAS_BACKEND")
os.environ["KERAS_BACKEND"] = "tensorflow"
try:
    import keras
    import tensorflow as tf
finally:
    if _users_backend is None:
        del os.environ["KERAS_BACKEND"]
    else:
        os.environ["KERAS_BACKEND"] = _users_backend

if keras.backend.backend() != "tensorflow":
    raise InputError(
        f"The networks need Keras on TensorFlow, but it is already imported on {keras.backend.backend()}. "
        "Restart Python with KERAS_BACKEND=tensorflow."
    )

DTYPE = "float64"

__all__ = ["DTYPE", "keras", "tf"]

# Every solve traces its own training step, which TensorFlow mistakes for accidental retracing.
tf.get_logger().addFilter(lambda record: "multi_step_on_iterator" not in record.getMessage())
