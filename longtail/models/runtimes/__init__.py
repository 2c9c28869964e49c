"""The ways to run a network: in torch, packed, as an ONNX graph, or in int8."""
