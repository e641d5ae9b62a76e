"""Debugging tools: the gradient check, anomaly detection, graph drawing and model summaries."""
