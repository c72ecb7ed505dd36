"""What can be tested of the GPU back ends without a GPU."""

import sys
import threading
from types import SimpleNamespace

import numpy as np
import pytest

from uw_perception import Enhancer, InputError, KeypointExtractor, Matcher, Settings
from uw_perception.evaluation.pairs import FrontEnd, dive_pairs
from uw_perception.runtime import network
from uw_perception.runtime.cpu import CpuGraph
from uw_perception.runtime.engine_cache import cached
from uw_perception.runtime.verify import built_in_inputs, verify
from uw_perception.weights import NETWORKS, Weights

SHAPES = {
    "enhancer": (("views", (2, 64, 64, 3)),),
    "detector": (("image", (384, 384, 3)),),
    "keypoints": (("grey", (480, 640)), ("mask", (240, 320)), ("slots", (1024,))),
    "matcher": (("xy", (2, 320, 2)), ("scores", (2, 320)), ("descriptors", (2, 320, 64))),
}
# From onnx-tensorrt's table of operators. Those in the second set take no integers.
ANY_TYPE = """Abs Add ArgMax Cast Concat DepthToSpace Div Equal Expand Flatten Gather GatherElements Greater
    GreaterOrEqual Less LessOrEqual Max Min Mul Neg Pad ReduceMax ReduceMean ReduceSum Relu Reshape Slice Split Squeeze
    Sub TopK Transpose Unsqueeze Where"""
FLOATS_ONLY = """AveragePool Clip Conv ConvTranspose Cos Exp Floor Gemm GlobalAveragePool LayerNormalization Log
    LogSoftmax MatMul MaxPool Pow Reciprocal Resize Sigmoid Sin Softmax Softplus Sqrt Tanh"""


def reference(name):
    return CpuGraph(Weights().read(name, "onnx"), 0)


@pytest.fixture(scope="module")
def halved():
    pytest.importorskip("onnx", reason="needs the tensorrt or train extra")
    from uw_perception.runtime.specialise import specialise

    return {name: specialise(name, Weights().read(name, "onnx"), SHAPES[name]) for name in NETWORKS}


@pytest.mark.parametrize("name", NETWORKS)
def test_the_graphs_suit_tensorrt(halved, name):
    import onnx

    model = onnx.shape_inference.infer_shapes(onnx.load_from_string(halved[name]), strict_mode=True)
    graph, kinds = model.graph, onnx.TensorProto
    types = {tensor.name: tensor.type.tensor_type for tensor in (*graph.value_info, *graph.output)}
    constants = {tensor.name: tensor for tensor in graph.initializer}
    assert [entry.version for entry in model.opset_import] == [17]
    assert any(kind.elem_type == kinds.FLOAT16 for kind in types.values())
    for node in graph.node:
        result = types[node.output[0]]
        assert result.HasField("shape") and all(axis.dim_value > 0 for axis in result.shape.dim), node.name
        assert result.elem_type not in (kinds.UINT8, kinds.DOUBLE), node.name
        floating = result.elem_type in (kinds.FLOAT, kinds.FLOAT16)
        assert node.op_type in ANY_TYPE.split() + FLOATS_ONLY.split() * floating, node.name
        if node.op_type == "TopK":
            assert onnx.numpy_helper.to_array(constants[node.input[1]]) < 3840


@pytest.mark.parametrize("name", NETWORKS)
def test_fp16_graphs_agree_and_stay_finite(halved, name):
    graph = CpuGraph(halved[name], 0)
    verify(name, SHAPES[name], graph, reference(name))
    for value in (0, 1 if name == "matcher" else 255):
        inputs = built_in_inputs(SHAPES[name])
        blank = {
            key: x if key in ("mask", "slots") else np.full_like(x, value / (8 if key == "descriptors" else 1))
            for key, x in inputs.items()
        }
        assert all(np.isfinite(output).all() for output in graph(blank))


def test_fp16_graphs_match_as_well_as_fp32(halved):
    stages, pairs = (Enhancer(), KeypointExtractor(), Matcher()), list(dive_pairs(4, 3))
    front = FrontEnd(lambda image: stages[1](stages[0](image)), stages[2])
    before = front.score(pairs)["correct"]
    for stage in stages:
        stage.graph = CpuGraph(halved[stage.network], 0)
    assert front.score(pairs)["correct"] == pytest.approx(before, rel=0.02)


@pytest.mark.parametrize("name", NETWORKS)
def test_torch_in_fp16_agrees_and_can_be_captured(name):
    torch = pytest.importorskip("torch", reason="needs the cuda or train extra")
    from torch.utils._python_dispatch import TorchDispatchMode

    from uw_perception.runtime.cuda import load

    used, module = set(), load(name, Weights(), "cpu")

    class Recorder(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            used.add(function.overloadpacket.__name__)
            return function(*args, **kwargs or {})

    def run(inputs):
        tensors = {key: torch.from_numpy(array) for key, array in inputs.items()}
        with Recorder():
            outputs = module(**tensors)
        return [output.numpy() for output in outputs]

    verify(name, SHAPES[name], run, reference(name))
    assert not used & {"lift_fresh", "_local_scalar_dense", "nonzero"}, (
        "a CUDA graph cannot hold a transfer to or from the host"
    )


@pytest.mark.parametrize("name", NETWORKS)
@pytest.mark.parametrize("spoil", [np.zeros_like, lambda x: x * np.nan, lambda x: x[::-1] + 1])
def test_a_back_end_that_disagrees_is_caught(name, spoil):
    good = reference(name)
    with pytest.raises(RuntimeError, match="agree with the CPU"):
        verify(name, SHAPES[name], lambda inputs: [spoil(x) for x in good(inputs)], good)


def test_the_cache_never_returns_a_foreign_or_truncated_engine(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert [cached("net", "orin", lambda e=engine: e) for engine in (b"first", b"second")] == [b"first", b"first"]
    [orin] = tmp_path.glob("*/*")
    assert cached("net", "h100", lambda: b"other") == b"other"
    [h100] = set(tmp_path.glob("*/*")) - {orin}
    for damage in (orin.read_bytes()[:-1], h100.read_bytes(), b""):
        orin.write_bytes(damage)
        assert cached("net", "orin", lambda: b"rebuilt") == b"rebuilt"


@pytest.fixture
def gpu(monkeypatch):
    """A stand-in for the TensorRT module, whose build ends when the test says, and whose engine is the CPU's."""
    state = SimpleNamespace(built=threading.Event(), calls=0, scale=1)

    def prepare(name, weights, shapes, threads):
        state.built.wait()
        cpu = reference(name)

        def engine(inputs):
            state.calls += 1
            if state.scale is None:
                raise RuntimeError("the GPU fell off the bus")
            return [output * state.scale for output in cpu(inputs)]

        return engine

    monkeypatch.setattr(network, "obstacle", lambda backend: "" if backend == "tensorrt" else "absent")
    monkeypatch.setitem(sys.modules, "uw_perception.runtime.tensorrt", SimpleNamespace(prepare=prepare))
    return state


def test_frames_go_on_during_a_build_and_after_a_failure(gpu, frames, enhance):
    stage = Enhancer()
    assert np.array_equal(stage(frames[0]), enhance(frames[0]))
    assert stage.graph.describe().startswith("cpu") and gpu.calls == 0
    assert "Preparing tensorrt" in stage.graph.warnings()[0]
    gpu.built.set()
    stage.graph.wait()
    stage(frames[0])
    assert (stage.graph.describe(), stage.graph.warnings(), gpu.calls) == (
        "tensorrt (openvino: absent; cuda: absent)",
        [],
        2,
    )
    gpu.scale = None
    assert np.array_equal(stage(frames[0]), enhance(frames[0]))
    assert "fell off the bus" in stage.graph.warnings()[0]


def test_a_wrong_engine_is_not_used_and_fails_a_back_end_asked_for_by_name(gpu, frames, enhance):
    gpu.scale = 3
    automatic, named = Enhancer(), Enhancer(backend="tensorrt")
    automatic(frames[0]), named(frames[0])
    gpu.built.set()
    automatic.graph.wait()
    assert np.array_equal(automatic(frames[0]), enhance(frames[0]))
    assert "agree with the CPU" in automatic.graph.describe()
    with pytest.raises(InputError, match=r"backend tensorrt cannot run.*agree"):
        named.graph.wait()
    with pytest.raises(InputError, match="backend cuda cannot run the enhancer network: absent"):
        Enhancer(backend="cuda")


def test_bfloat16_matches_as_well_as_fp32_from_the_first_frame(frames):
    if reason := network.obstacle("openvino"):
        pytest.skip(reason)
    extract, pairs = KeypointExtractor(backend="openvino"), list(dive_pairs(4, 3))
    assert np.array_equal(extract(frames[0]).descriptors, extract(frames[0]).descriptors)
    assert extract.graph.describe() == "openvino (as asked)"
    ours, theirs = (FrontEnd.ours(Settings(backend=name)).score(pairs)["correct"] for name in ("openvino", "cpu"))
    assert ours == pytest.approx(theirs, rel=0.02)
    assert "openvino_telemetry" not in sys.modules


@pytest.mark.parametrize("backend", ["cuda", "tensorrt"])
def test_on_a_real_gpu(backend, frames):
    if reason := network.obstacle(backend):
        pytest.skip(f"{backend}: {reason}")
    from uw_perception import Pipeline
    from uw_perception.evaluation.bench import warm_up

    pipelines = Pipeline(backend=backend), Pipeline(backend="cpu")
    warm_up(pipelines[0], frames)
    ours, theirs = ([len(pipeline(frame).matches) for frame in frames][1:] for pipeline in pipelines)
    assert all(stage.graph.describe().startswith(backend) for stage in pipelines[0].stages)
    assert ours == pytest.approx(theirs, rel=0.02)
