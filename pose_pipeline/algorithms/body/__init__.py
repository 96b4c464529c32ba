"""What a subject's keypoints say about its body: its centre, length, ellipse and plausible shapes."""
