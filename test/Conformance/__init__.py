"""ONNX's node tests, the list of those that Inlay refuses, and the page that both make."""
