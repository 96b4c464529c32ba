"""From a recording to its frames, flow and candidate poses."""
