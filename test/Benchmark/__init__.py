"""Times Inlay beside ONNX Runtime and OpenVINO. scripts/benchmark runs it."""
