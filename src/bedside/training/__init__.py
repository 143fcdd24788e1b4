"""One loop for every model, and conversion to ONNX and int8."""
