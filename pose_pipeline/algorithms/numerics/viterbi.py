"""The Viterbi algorithm: the cheapest path through one candidate in each frame."""

import numpy as np
from numba import njit

from pose_pipeline.core.arrays import Bools, Floats, Ints, read_only


def cheapest_path(
    frame: Ints, node: Floats, arrival: Floats, departure: Floats, fixed_cost: Floats | float = 0.0, cap: float = np.inf
) -> tuple[Ints, Floats]:
    """Choose one of N rows for each frame that has any. Return those rows, and what each adds to the cost.

    Rows are in order of `frame`. Row i costs `node[i]`, and a step from it to row j of the next frame costs min(cap,
    fixed_cost[i] + ‖arrival[j] − departure[i]‖²), both being (N, D). A gap in the frames breaks the path.
    """
    offsets = np.flatnonzero(np.diff(frame, prepend=frame[:1] - 1, append=frame[-1:] + 1))
    linked = np.diff(frame[offsets[:-1]], prepend=frame[:1]) == 1
    path, cost = np.zeros(len(linked), np.int64), np.zeros(len(linked))
    if len(path):
        offsets, fixed = read_only(offsets, np.int64), np.broadcast_to(fixed_cost, len(frame))
        node, arrival, departure, fixed = (read_only(each, np.float32) for each in (node, arrival.T, departure, fixed))
        _min_sum(offsets, linked, node, arrival, departure, fixed, min(float(cap), 1e30), path, cost)
    return path, cost


@njit(cache=True, nogil=True, fastmath=True)
def _min_sum(
    offsets: Ints, linked: Bools, node: Floats, arrival: Floats, departure: Floats, fixed_cost: Floats, cap: float,
    path: Ints, cost: Floats,
) -> None:  # fmt: skip
    """total[j] = node[j] + min_i (total[i] + step(i, j)), with each frame's least total kept at 0.

    The forward pass keeps no pointers, so its inner loops vectorise; the way back is found by trying every i again.
    """
    total, step = np.zeros(len(node), np.float32), np.zeros(len(node), np.float32)
    for t in range(len(path)):
        begin, end = offsets[t], offsets[t + 1]
        best = total[begin:end]
        if linked[t]:
            for j in range(end - begin):
                best[j] = cap
            for i in range(offsets[t - 1], begin):
                if total[i] + fixed_cost[i] < cap:
                    for j in range(end - begin):
                        step[j] = total[i] + fixed_cost[i]
                    for d in range(len(arrival)):
                        there, here = arrival[d, begin:end], departure[i, d]
                        for j in range(end - begin):
                            step[j] += (there[j] - here) * (there[j] - here)
                    for j in range(end - begin):
                        best[j] = min(best[j], step[j])
        least = np.float32(1e30)
        for j in range(end - begin):
            best[j] += node[begin + j]
            least = min(least, best[j])
        for j in range(end - begin):
            best[j] -= least
    for t in range(len(path) - 1, -1, -1):
        cheapest, paid = 1e38, 0.0
        for i in range(offsets[t], offsets[t + 1]):
            price = 0.0
            if t + 1 < len(path) and linked[t + 1]:
                for d in range(len(arrival)):
                    price += (arrival[d, path[t + 1]] - departure[i, d]) ** 2
                price = min(price + fixed_cost[i], cap)
            if total[i] + price < cheapest:
                path[t], cheapest, paid = i, total[i] + price, price
        cost[t] = node[path[t]] + paid
