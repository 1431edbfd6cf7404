"""The first layers of Whisper's encoder (Radford et al. 2022) as an ONNX graph.

It takes one recording at its own length, not padded to 30 s. So nothing is masked, and no
recording can affect another's features.
"""

from pathlib import Path
from typing import Any, BinaryIO, Literal, TypeAlias

import numpy as np
import onnx
from onnx import helper

from ser.features.whisper.checkpoint import Checkpoint
from ser.runtime.arrays import Array
from ser.runtime.atomic import replacing, write_atomically

# "rounded" has the weights of "int8" but multiplies in floating point, for a GPU.
Arithmetic: TypeAlias = Literal["float32", "int8", "rounded"]

# Without VNNI, x86 adds pairs of byte products in 16 bits. 2 x 255 x 63 fits there.
_MAX_WEIGHT = 63
_RUNTIME_OPERATORS = {"DynamicQuantizeMatMul", "Gelu", "MultiHeadAttention"}
_MAX_INLINE_BYTES = 1_024


def write_graph(
    checkpoint: Checkpoint, arithmetic: Arithmetic, halve_from: int | None, path: Path
) -> None:
    """Write the encoder's graph to `path`, and its large tensors to a file beside it.

    It goes from "mel", 1 x frames x bands, to each layer's standardised output, named "1", "2"...
    The layer `halve_from` keeps every second frame, so it and all later ones have half the work.
    """
    tensor_path = path.with_suffix(".tensors")
    with replacing(tensor_path) as tensors:
        graph = _Graph(tensors, tensor_path.name)
        _Encoder(graph, checkpoint, arithmetic).build(halve_from)
    shape = checkpoint.architecture
    layers = [str(n + 1) for n in range(shape.depth)]
    write_atomically(path, graph.model({"mel": shape.bands}, dict.fromkeys(layers, shape.width)))


class _Graph:
    """A graph in the making. Large constants go to a file, so protobuf's limit is no bar."""

    def __init__(self, tensors: BinaryIO, file_name: str) -> None:
        self._file, self._file_name = tensors, file_name
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def __call__(self, operator: str, *inputs: Any, to: Any = None, **attributes: Any) -> str:
        """Add a node, and name its output. An input is a name, an array or a list of integers."""
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        outputs = to or [f"{operator}{len(self._nodes)}"]
        domain = "com.microsoft" if operator in _RUNTIME_OPERATORS else ""
        self._nodes.append(helper.make_node(operator, names, outputs, domain=domain, **attributes))
        return outputs[0]

    def model(self, inputs: dict[str, int], outputs: dict[str, int]) -> bytes:
        """Serialise the graph, given the width of each of its inputs and outputs by name."""
        graph = helper.make_graph(
            self._nodes, "encoder", _sequences(inputs), _sequences(outputs), self._constants
        )
        operators = [helper.make_opsetid("", 18), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=operators, ir_version=8).SerializeToString()

    def _constant(self, value: Any) -> str:
        tensor = onnx.numpy_helper.from_array(np.asarray(value), f"c{len(self._constants)}")
        content = tensor.raw_data
        if len(content) > _MAX_INLINE_BYTES:
            start = self._file.seek(-self._file.tell() % 64, 1)  # aligned for SIMD
            length = self._file.write(content)
            onnx.external_data_helper.set_external_data(tensor, self._file_name, start, length)
            tensor.ClearField("raw_data")
            tensor = onnx.TensorProto.FromString(tensor.SerializeToString())  # frees the bytes
        self._constants.append(tensor)
        return tensor.name


def _sequences(widths: dict[str, int]) -> list[onnx.ValueInfoProto]:
    """Declare a float tensor of 1 x frames x width for each name."""
    return [
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, None, width])
        for name, width in widths.items()
    ]


class _Encoder:
    """Adds a checkpoint's layers to a graph. The methods take and return the names of tensors."""

    def __init__(self, graph: _Graph, tensors: Checkpoint, arithmetic: Arithmetic) -> None:
        self._add, self._tensors, self._arithmetic = graph, tensors, arithmetic

    def build(self, halve_from: int | None) -> None:
        add, shape = self._add, self._tensors.architecture
        x = self._convolution(self._convolution("mel", "conv1", 1), "conv2", 2)
        frames = add("Shape", x, start=1, end=2)
        x = add("Add", x, add("Slice", self._tensors["embed_positions.weight"], [0], frames))
        for n in range(shape.depth):
            name = f"layers.{n}.self_attn"
            if n + 1 == halve_from:
                x = add("Add", self._every_second(x), self._attention_for_half(x, name))
            else:
                x = add("Add", x, self._attention(x, name))
            x = add("Add", x, self._feed_forward(x, f"layers.{n}"))
            add("LayerNormalization", x, np.ones(shape.width, np.float32), to=[str(n + 1)])

    def _every_second(self, x: str) -> str:
        return self._add("Slice", x, [0], [2**31], [1], [2])

    def _convolution(self, x: str, name: str, stride: int) -> str:
        """Convolve over three frames, as one matrix product."""
        add, weight = self._add, self._tensors[f"{name}.weight"]
        padded = add("Pad", x, [0, 1, 0, 0, 1, 0])
        spans = [(0, -2), (1, -1), (2, 2**31)]  # the last runs to the end
        taps = [add("Slice", padded, [start], [stop], [1], [stride]) for start, stop in spans]
        weight = weight.transpose(0, 2, 1).reshape(len(weight), -1)
        y = self._product(add("Concat", *taps, axis=2), weight, self._tensors[f"{name}.bias"])
        return add("Gelu", y)

    def _attention(self, x: str, name: str) -> str:
        x = self._add("LayerNormalization", x, *self._weight_and_bias(f"{name}_layer_norm"))
        return self._attended(self._projected(x, name, "qkv"), name)

    def _attention_for_half(self, x: str, name: str) -> str:
        """The same for every second frame, which still attends to all of them."""
        x = self._add("LayerNormalization", x, *self._weight_and_bias(f"{name}_layer_norm"))
        queries = self._projected(self._every_second(x), name, "q")
        return self._attended(queries + self._projected(x, name, "kv"), name)

    def _projected(self, x: str, name: str, parts: str) -> list[str]:
        """Queries, keys or values, whose initials are `parts`, from one product."""
        weights = [self._tensors[f"{name}.{part}_proj.weight"] for part in parts]
        no_bias = np.zeros(len(weights[0]), np.float32)
        biases = [
            no_bias if part == "k" else self._tensors[f"{name}.{part}_proj.bias"] for part in parts
        ]
        joined = self._product(x, np.vstack(weights), np.concatenate(biases))
        outputs = [joined + part for part in parts]
        self._add("Split", joined, to=outputs, axis=2, num_outputs=len(parts))
        return outputs

    def _attended(self, queries_keys_values: list[str], name: str) -> str:
        heads = self._tensors.architecture.heads
        mixed = self._add("MultiHeadAttention", *queries_keys_values, num_heads=heads)
        return self._product(mixed, *self._weight_and_bias(f"{name}.out_proj"))

    def _feed_forward(self, x: str, name: str) -> str:
        add = self._add
        x = add("LayerNormalization", x, *self._weight_and_bias(f"{name}.final_layer_norm"))
        hidden = add("Gelu", self._product(x, *self._weight_and_bias(f"{name}.fc1")))
        weight, bias = self._weight_and_bias(f"{name}.fc2")
        if self._arithmetic != "int8":
            return self._product(hidden, weight, bias)
        # A few frames have huge activations here, which would leave the rest no bits.
        peak = add("Max", add("ReduceMax", hidden, [-1]), np.float32(1))
        scaled = self._product(add("Div", hidden, peak), weight, 0 * bias)
        return add("Add", add("Mul", scaled, peak), bias)

    def _product(self, x: str, weight: Array, bias: Array) -> str:
        """x W' + b, for W of outputs x inputs."""
        if self._arithmetic != "float32":
            scales = np.abs(weight).max(axis=1, initial=1e-20) / _MAX_WEIGHT
            steps = np.round(weight / scales[:, None])
            if self._arithmetic == "int8":
                integers = steps.astype(np.int8).T
                return self._add("DynamicQuantizeMatMul", x, integers, scales, "", bias)
            weight = steps * scales[:, None]
        return self._add("Add", self._add("MatMul", x, weight.T), bias)

    def _weight_and_bias(self, name: str) -> tuple[Array, Array]:
        return self._tensors[f"{name}.weight"], self._tensors[f"{name}.bias"]
