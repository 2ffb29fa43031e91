"""What the end-to-end tests and the benchmark share."""

import os

# ONNX Runtime reads this when it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
