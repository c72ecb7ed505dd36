"""Builds one TensorRT engine: `python -m` this, with the ONNX on standard input and the engine's path as argument."""

import sys
from pathlib import Path

import tensorrt as trt


def main() -> None:
    logger = trt.Logger(trt.Logger.WARNING)
    builder = trt.Builder(logger)
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, logger)
    if not parser.parse(sys.stdin.buffer.read()):
        sys.exit("; ".join(str(parser.get_error(index)) for index in range(parser.num_errors)))
    config = builder.create_builder_config()
    config.clear_flag(trt.BuilderFlag.TF32)  # what was left in FP32 needs all of its bits
    engine = builder.build_serialized_network(network, config)
    if engine is None:
        sys.exit("TensorRT built no engine")
    Path(sys.argv[1]).write_bytes(engine)


if __name__ == "__main__":
    main()
