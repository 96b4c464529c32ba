"""Faults injected into a clean reference."""

import numpy as np

SHARE_OF_FRAMES = 0.05
LONGEST_RUN = 15
KINDS = ("identity swap", "left-right swap", "head-tail swap", "jump", "jump to the other", "gap", "whole gap")


def injected(points, mirror_pairs, ends, seed):
    """A copy of (T, 2, K, 2) `points` with runs of 1 to 15 faulty frames, and the kind of fault in each frame or -1.

    `ends` are the keypoints of the head and the tail. Jumps are of 30 to 100 pixels, steady or new in each frame.
    """
    rng = np.random.default_rng(seed)
    faulty, kind = points.copy(), np.full(len(points), -1)
    while (kind >= 0).mean() < SHARE_OF_FRAMES:
        length = int(rng.integers(1, LONGEST_RUN + 1))
        start = int(rng.integers(len(points) - length + 1))
        run = slice(start, start + length)
        if (kind[run] >= 0).any():
            continue
        kind[run] = rng.integers(len(KINDS))
        who, keypoint = rng.integers(2), rng.integers(points.shape[2])
        own, clean = faulty[run, who], points[run, who]
        match KINDS[kind[start]]:
            case "identity swap":
                faulty[run] = points[run, ::-1]
            case "left-right swap":
                pairs = np.array(mirror_pairs)
                pairs = pairs if rng.random() < 0.3 else pairs[[rng.integers(len(pairs))]]
                own[:, pairs] = clean[:, pairs[:, ::-1]]
            case "head-tail swap":
                own[:, list(ends)] = clean[:, list(ends[::-1])]
            case "jump":
                draws = 1 if rng.random() < 0.7 else length
                jump = rng.uniform(30, 100, draws) * np.exp(2j * np.pi * rng.random(draws))
                own[:, keypoint] += np.stack([jump.real, jump.imag], axis=1)
            case "jump to the other":
                own[:, keypoint] = points[run, 1 - who, keypoint]
            case "gap":
                own[:, keypoint] = np.nan
            case "whole gap":
                own[:] = np.nan
    return faulty, kind
