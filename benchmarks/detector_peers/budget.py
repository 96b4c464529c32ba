"""What both peers' scripts share. They run in their own environments, and exchange files with the benchmark.

SCRIPT train FOLDER CPU_SECONDS   trains on FOLDER/stills.npz, and writes FOLDER/result.npz
SCRIPT time FOLDER VIDEO          prints the frames per second
"""

import sys
import time
from pathlib import Path

import numpy as np
from torch.optim.optimizer import register_optimizer_step_pre_hook


class BudgetSpent(BaseException):
    """Ends training. It is no `Exception`, so that the peers' own handlers let it pass."""


def within_budget(train, cpu_seconds, rate, folder, checkpoints):
    """Run `train` until it has saved a checkpoint after `cpu_seconds` of optimising; return the seconds it had.

    Setting up is free. The learning rate falls over the last third, as a schedule made for the budget would.
    """
    started = spent_at = None

    def before_step(optimiser, args, kwargs):
        nonlocal started, spent_at
        started = started or time.process_time()
        used = (time.process_time() - started) / cpu_seconds
        for group in optimiser.param_groups:
            group["lr"] = rate * np.clip(min(used * 50, 3 * (1 - used)), 0.02, 1)
        if used >= 1:
            spent_at = spent_at or time.time()
            if any(path.stat().st_mtime > spent_at for path in folder.rglob(checkpoints)):
                raise BudgetSpent

    hook = register_optimizer_step_pre_hook(before_step)
    try:
        train()
    except BudgetSpent:
        return time.process_time() - started
    finally:
        hook.remove()
    raise RuntimeError("training ended before its budget")


def main(train, predict, video_readers):
    """`video_readers(folder)` gives functions that each find the poses of a video and return how many frames it had."""
    verb, folder, argument = sys.argv[1], Path(sys.argv[2]), sys.argv[3]
    if verb == "train":
        stills = np.load(folder / "stills.npz")
        spent = train(folder, list(stills["train"]), stills["points"], stills["keypoints"].tolist(), float(argument))
        np.savez(folder / "result.npz", points=predict(folder, stills["test"].tolist()), cpu_seconds=spent)
        return
    rates = []
    for read in video_readers(folder):
        started = time.perf_counter()
        rates.append(read(argument) / (time.perf_counter() - started))
    print(max(rates))
