"""Trains and converts the example models. Needs TensorFlow, scikit-learn and Pillow, but not micro-rt."""

import tempfile
from pathlib import Path

import flatbuffers
import keras
import numpy as np
import tensorflow as tf
from PIL import Image
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from tensorflow.lite.python import schema_py_generated as schema

HERE = Path(__file__).parent
SEED = 1
SAMPLE_COUNT = 20


def configure(converter, calibration, per_channel_dense):
    """For float32, or for int8 throughout when there are calibration inputs."""
    if calibration is not None:
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: ([vector[np.newaxis]] for vector in calibration)
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
        converter.inference_input_type = converter.inference_output_type = tf.int8
        converter._experimental_disable_per_channel_quantization_for_dense_layers = not per_channel_dense
    return converter


def train_digits(images, labels):
    layers = keras.layers
    network = keras.Sequential(
        [
            keras.Input((8, 8, 1), name="image"),
            layers.Conv2D(8, 3, padding="same", activation="relu", name="conv"),
            layers.DepthwiseConv2D(3, padding="same", activation="relu", name="depthwise"),
            layers.MaxPooling2D(name="pool"),
            layers.Flatten(name="flatten"),
            layers.Dense(10, name="dense"),
            layers.Softmax(name="softmax"),
        ],
        name="digits",
    )
    network.compile(keras.optimizers.Adam(0.01), "sparse_categorical_crossentropy")
    network.fit(images, labels, epochs=15, batch_size=32, verbose=0)
    return network


def make_digits():
    digits = load_digits()
    images = (digits.images[..., np.newaxis] / 16).astype(np.float32)
    train_x, test_x, train_y, test_y = train_test_split(images, digits.target, test_size=0.2, random_state=SEED)
    network = train_digits(train_x, train_y)
    # With a free batch size the converter would add SHAPE, STRIDED_SLICE and PACK to compute the flattened shape.
    fixed = keras.Input((8, 8, 1), batch_size=1, name="image")
    single = keras.Model(fixed, network(fixed), name="example")
    for name, calibration, per_channel_dense in (
        ("digits_int8", train_x, False),
        ("digits_per_channel_int8", train_x, True),
        ("digits_float32", None, True),
    ):
        converter = configure(tf.lite.TFLiteConverter.from_keras_model(single), calibration, per_channel_dense)
        (HERE / f"{name}.tflite").write_bytes(converter.convert())

    np.save(HERE / "digits_samples.npy", test_x[:SAMPLE_COUNT, np.newaxis])
    Image.fromarray(np.rint(test_x[0, ..., 0] * 255).astype(np.uint8)).save(HERE / "digit.png")
    correct = np.sum(network.predict(test_x, verbose=0).argmax(axis=1) == test_y)
    print(f"Keras gets {correct} of {len(test_y)} held-out digits right. Sample labels: {test_y[:SAMPLE_COUNT]}")


class Streaming(tf.Module):
    """Keeps the last four frames in a variable and classifies that window, as streaming keyword spotters do."""

    def __init__(self, random):
        super().__init__()
        self.window = tf.Variable(tf.zeros([1, 4, 8]), trainable=False)
        self.weights = tf.constant(random.normal(0, 0.3, (32, 3)), tf.float32)
        self.bias = tf.constant(random.normal(0, 0.3, 3), tf.float32)

    @tf.function(input_signature=[tf.TensorSpec([1, 1, 8], tf.float32, name="frame")])
    def step(self, frame):
        window = tf.concat([self.window[:, 1:], frame], axis=1)
        self.window.assign(window)
        return tf.nn.softmax(tf.reshape(window, [1, 32]) @ self.weights + self.bias)


def make_streaming():
    random = np.random.default_rng(SEED)
    module = Streaming(random)
    frames = random.uniform(-1, 1, (200, 1, 8)).astype(np.float32)
    with tempfile.TemporaryDirectory() as folder:
        tf.saved_model.save(module, folder, signatures=module.step)
        converter = configure(tf.lite.TFLiteConverter.from_saved_model(folder), frames, per_channel_dense=False)
        converter._experimental_variable_quantization = True
        (HERE / "streaming_int8.tflite").write_bytes(converter.convert())


def table(kind, **fields):
    instance = kind()
    vars(instance).update(fields)
    return instance


def quantized_tensor(name, shape, tensor_type, scale, buffer=0):
    quantization = table(schema.QuantizationParametersT, scale=[scale], zeroPoint=[0])
    return table(schema.TensorT, name=name, shape=shape, type=tensor_type, buffer=buffer, quantization=quantization)


def make_one_weight():
    """y = x / 4. No converter would choose these scales, so the file is built directly."""
    int8, int32 = schema.TensorType.INT8, schema.TensorType.INT32
    tensors = [
        quantized_tensor("x", [6, 1], int8, 1.0),
        quantized_tensor("weight", [1, 1], int8, 1.0, buffer=1),
        quantized_tensor("bias", [1], int32, 1.0, buffer=2),
        quantized_tensor("y", [6, 1], int8, 4.0),
    ]
    operator = table(
        schema.OperatorT,
        inputs=[0, 1, 2],
        outputs=[3],
        builtinOptionsType=schema.BuiltinOptions.FullyConnectedOptions,
        builtinOptions=schema.FullyConnectedOptionsT(),
    )
    code = schema.BuiltinOperator.FULLY_CONNECTED
    model = table(
        schema.ModelT,
        version=3,
        operatorCodes=[table(schema.OperatorCodeT, builtinCode=code, deprecatedBuiltinCode=code, version=4)],
        subgraphs=[
            table(schema.SubGraphT, name="main", tensors=tensors, inputs=[0], outputs=[3], operators=[operator])
        ],
        buffers=[table(schema.BufferT, data=data) for data in (None, [1], [0, 0, 0, 0])],
    )
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    (HERE / "one_weight.tflite").write_bytes(builder.Output())
    np.save(HERE / "one_weight_input.npy", np.array([1, 2, 5, -1, -2, -6], np.int8).reshape(6, 1))


if __name__ == "__main__":
    keras.utils.set_random_seed(SEED)
    tf.config.experimental.enable_op_determinism()
    make_digits()
    make_streaming()
    make_one_weight()
