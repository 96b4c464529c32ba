"""What `video.read_frames` is made of: a decoder for each kind of recording, and the `Frame` that all give."""
