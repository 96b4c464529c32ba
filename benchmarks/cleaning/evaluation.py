"""Running a method over a data set, and scoring it."""

from collections.abc import Callable, Iterator, Sequence

from benchmarks.cleaning import peers
from testbed.cleaning.clip import Clip, DataSet, Figures, Tracks
from testbed.cleaning.measures import core_figures
from testbed.cleaning.ours import clean

FILTERS = {"median": peers.median, "anipose": peers.anipose, "eks": peers.eks}
METHODS = ("input", *FILTERS, "norfair", "ours")


def chosen_clips(data_set: DataSet, fitting: bool = False) -> list[Clip]:
    return [clip for clip in data_set.clips() if clip.fitting or not fitting]


def score(data_set: DataSet, clips: Sequence[Clip], results: Sequence[Tracks]) -> Figures:
    core = core_figures(clips, results) if clips[0].truth else {}
    return core | data_set.figures(clips, results)


def fitting_figures(data_set: DataSet, method: Callable[[Clip], Tracks] = clean) -> Figures:
    """Score a method, such as `partial(clean, options=...)`, on the set's fixed subset for fitting."""
    clips = chosen_clips(data_set, fitting=True)
    return score(data_set, clips, [method(clip) for clip in clips])


def trials(data_set: DataSet, clips: Sequence[Clip], method: str) -> Iterator[tuple[str, Figures]]:
    """Yield the figures of each setting of a method. There are none if the method does not apply to the set."""
    for setting, results in _results(data_set, clips, method):
        yield setting, score(data_set, clips, results)


def best_trial(tried: Sequence[tuple[str, Figures]], method: str) -> tuple[str, Figures]:
    """Choose a peer's setting with hindsight, on the very clips that are scored."""
    wanted = ("identity errors", "tracks") if method == "norfair" else ("wrong %", "mean px", "timing ms")
    return min(tried, key=lambda trial: [trial[1][name] for name in wanted if name in trial[1]])


def _results(data_set: DataSet, clips: Sequence[Clip], method: str) -> peers.Trials:
    if method == "ours":
        yield "", [clean(clip) for clip in clips]
    elif method == "input":
        yield "", [clip.given for clip in clips]
    elif method == "norfair":
        yield from peers.norfair(clips, *data_set.norfair) if data_set.norfair else ()
    elif data_set.filters:
        yield from FILTERS[method](clips)
