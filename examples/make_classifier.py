"""Writes a small image classifier with seeded weights, as an ONNX file for inlay-compile. It can
also fine-tune the last layer to tell the direction of stripes."""

import argparse
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray

NETWORK = """
<ir_version: 9, opset_import: ["": 18]>
classifier (float[1, 3, 96, 96] image) => (float[1, 10] probabilities) {
    [stem] a = Conv <strides = [2, 2], pads = [1, 1, 1, 1]> (image, stem_weight, stem_bias)
    [stem_relu] b = Relu (a)
    [pool] c = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (b)
    [block] d = Conv <pads = [1, 1, 1, 1]> (c, block_weight, block_bias)
    [residual] e = Add (c, d)
    [block_relu] f = Relu (e)
    [depthwise] g = Conv <group = 32, pads = [1, 1, 1, 1]> (f, depthwise_weight, depthwise_bias)
    [expand] h = Conv (g, expand_weight, expand_bias)
    [expand_swish] i = HardSwish (h)
    [average] j = GlobalAveragePool (i)
    [flatten] k = Flatten (j)
    [head] logits = Gemm <transB = 1> (k, head_weight, head_bias)
    [softmax] probabilities = Softmax (logits)
}
"""
LAYERS = {
    "stem": (32, 3, 3, 3),
    "block": (32, 32, 3, 3),
    "depthwise": (32, 1, 3, 3),
    "expand": (128, 32, 1, 1),
    "head": (10, 128),
}
CLASSES = 10
Floats = NDArray[np.float32]


def make_model(random: np.random.Generator) -> onnx.ModelProto:
    model = onnx.parser.parse_model(NETWORK)
    for layer, shape in LAYERS.items():
        weight = random.normal(0, np.prod(shape[1:]) ** -0.5, shape)
        for part, value in (("weight", weight), ("bias", random.normal(0, 0.1, shape[0]))):
            tensor = onnx.numpy_helper.from_array(value.astype(np.float32), f"{layer}_{part}")
            model.graph.initializer.append(tensor)
    onnx.checker.check_model(model, full_check=True)
    return model


def draw_stripes(label: int, random: np.random.Generator) -> Floats:
    """A noisy picture of stripes, which are turned by `label` times 18 degrees."""
    angle = np.pi * label / CLASSES
    rows, columns = np.mgrid[:96, :96]
    wave = np.sin(0.6 * (rows * np.cos(angle) + columns * np.sin(angle)) + random.uniform(0, 7))
    return np.asarray(wave + random.normal(0, 0.1, (1, 3, 96, 96)), np.float32)


def fine_tune(model: onnx.ModelProto, random: np.random.Generator) -> tuple[Floats, Floats]:
    """A new weight and bias for the last layer, by ridge regression on its inputs."""
    body = onnx.ModelProto()
    body.CopyFrom(model)
    body.graph.output.add(name="k")
    session = onnxruntime.InferenceSession(body.SerializeToString())
    labels = np.arange(20 * CLASSES) % CLASSES
    pictures = (draw_stripes(label, random) for label in labels.tolist())
    features = np.array([[*session.run(["k"], {"image": p})[0][0], 1.0] for p in pictures])
    gram = features.T @ features + 1e-3 * np.eye(features.shape[1])
    fit = np.linalg.solve(gram, features.T @ (8 * np.eye(CLASSES)[labels])).astype(np.float32)
    return fit[:-1].T, fit[-1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", help="the .onnx file to write")
    parser.add_argument(
        "--fine-tune",
        type=Path,
        metavar="FOLDER",
        help="write the new last layer there as tuned.npz, and a new picture of each class as "
        "stripes0.npy to stripes9.npy",
    )
    options = parser.parse_args()

    random = np.random.default_rng(0)
    model = make_model(random)
    onnx.save(model, options.output)
    if options.fine_tune:
        weight, bias = fine_tune(model, random)
        np.savez(options.fine_tune / "tuned.npz", head_weight=weight, head_bias=bias)
        for label in range(CLASSES):
            np.save(options.fine_tune / f"stripes{label}.npy", draw_stripes(label, random))


if __name__ == "__main__":
    main()
