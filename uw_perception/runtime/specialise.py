"""From a portable ONNX file to what a back end builds: fixed shapes, and the precision written into the graph."""

import tempfile
from pathlib import Path

import onnx
from onnx import TensorProto, helper

from .cpu import onnxruntime
from .precision import HALF
from .verify import Shapes

MAX_FOLDS = 12


def specialise(network: str, model: bytes, shapes: Shapes) -> bytes:
    return _halved(_fixed(onnx.load_from_string(model), shapes), HALF[network], TensorProto.FLOAT16)


def in_bfloat16(network: str, model: bytes) -> bytes:
    return _halved(onnx.shape_inference.infer_shapes(model), HALF[network], TensorProto.BFLOAT16)


def _fixed(model: onnx.ModelProto, shapes: Shapes) -> onnx.ModelProto:
    """With all arithmetic on shapes folded into constants, the number of keypoints included."""
    for tensor in model.graph.input:
        for axis, side in zip(tensor.type.tensor_type.shape.dim, dict(shapes)[tensor.name], strict=True):
            axis.dim_value = side
    for _ in range(MAX_FOLDS):  # older runtimes stop at each shape that depends on one they have just folded
        model = _folded(model)
        if all(node.op_type != "Shape" for node in model.graph.node):
            break
    return model


def _folded(model: onnx.ModelProto) -> onnx.ModelProto:
    with tempfile.TemporaryDirectory() as folder:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = (
            onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        )  # standard operators only
        options.optimized_model_filepath = str(Path(folder, "fixed.onnx"))
        onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
        fixed = onnx.load(options.optimized_model_filepath)
    del fixed.opset_import[:]
    fixed.opset_import.extend(model.opset_import)
    return onnx.shape_inference.infer_shapes(fixed, data_prop=True)


def _halved(model: onnx.ModelProto, parts: tuple[str, ...], half_type: int) -> bytes:
    graph, scopes = model.graph, tuple(f"/net/{part}" for part in parts)
    tensors = (*graph.input, *graph.value_info, *graph.output)
    floats = {tensor.name for tensor in tensors if tensor.type.tensor_type.elem_type == TensorProto.FLOAT}
    floats |= {tensor.name for tensor in graph.initializer if tensor.data_type == TensorProto.FLOAT}
    nodes, halves, only_half = [], set[str](), set[str]()

    def need(name: str, half: bool) -> str:
        if half and name not in halves:
            nodes.append(helper.make_node("Cast", [name], [f"{name}/half"], to=half_type))
            halves.add(name)
        elif not half and name in only_half:
            nodes.append(helper.make_node("Cast", [f"{name}/half"], [name], to=TensorProto.FLOAT))
            only_half.remove(name)
        return f"{name}/half" if half else name

    for node in graph.node:
        half = node.name.startswith(scopes) and node.op_type not in ("Cast", "Constant", "Resize")
        node.input[:] = [need(name, half and name in floats) for name in node.input]
        made = floats.intersection(node.output) if half else set()
        halves |= made
        only_half |= made
        node.output[:] = [f"{name}/half" if name in made else name for name in node.output]
        nodes.append(node)
    for tensor in graph.output:
        need(tensor.name, False)
    halved = helper.make_graph(nodes, graph.name, graph.input, graph.output, graph.initializer)
    return helper.make_model(halved, opset_imports=model.opset_import, ir_version=8).SerializeToString()
