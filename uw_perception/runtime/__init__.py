"""Runs one exported graph: TensorRT, torch on CUDA, or ONNX Runtime on the CPU."""
