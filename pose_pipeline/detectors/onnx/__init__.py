"""A lab's own ONNX heatmap network as a detector."""
