"""Writes a small image classifier with seeded weights, as an ONNX file for inlay-compile."""

import argparse

import numpy as np
import onnx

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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", help="the .onnx file to write")
    output = parser.parse_args().output

    model = onnx.parser.parse_model(NETWORK)
    random = np.random.default_rng(0)
    for layer, shape in LAYERS.items():
        weight = random.normal(0, np.prod(shape[1:]) ** -0.5, shape)
        for part, value in (("weight", weight), ("bias", random.normal(0, 0.1, shape[0]))):
            tensor = onnx.numpy_helper.from_array(value.astype(np.float32), f"{layer}_{part}")
            model.graph.initializer.append(tensor)
    onnx.checker.check_model(model, full_check=True)
    onnx.save(model, output)


if __name__ == "__main__":
    main()
