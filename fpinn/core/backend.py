"""The one place that imports TensorFlow and Keras, so that start-up is quiet and happens only when needed."""

import os

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# oneDNN has no float64 kernels for us, and announces itself before the log level applies.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
os.environ.setdefault("KERAS_BACKEND", "tensorflow")

import keras
import tensorflow as tf

if keras.backend.backend() != "tensorflow":
    raise ImportError("fpinn needs Keras on TensorFlow. Set KERAS_BACKEND=tensorflow before importing Keras.")

DTYPE = "float64"

__all__ = ["DTYPE", "keras", "tf"]

# Every solve traces its own training step, which TensorFlow mistakes for accidental retracing.
tf.get_logger().addFilter(lambda record: "multi_step_on_iterator" not in record.getMessage())
