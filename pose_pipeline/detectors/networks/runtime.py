"""Opening a network in onnxruntime, on a GPU where one is present."""

from pathlib import Path

import onnxruntime

# The providers are listed by name, because onnxruntime also offers one that calls a remote service.
PROVIDERS = ("CUDAExecutionProvider", "MIGraphXExecutionProvider", "DmlExecutionProvider", "CPUExecutionProvider")


def open_session(network: bytes | Path, threads: int) -> onnxruntime.InferenceSession:
    """A session that works on `threads` threads. Several threads may also call it at once."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    # An idle thread that spins takes the core that decoding needs.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    present = onnxruntime.get_available_providers()
    return onnxruntime.InferenceSession(network, options, [name for name in PROVIDERS if name in present])
