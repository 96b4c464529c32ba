"""Making a detector from labelled frames."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from pose_pipeline.algorithms.skeletons import complete_skeleton
from pose_pipeline.api.sure_poses import sure_poses
from pose_pipeline.core.errors import UserError
from pose_pipeline.core.labelled import LabelledSet
from pose_pipeline.core.progress import Progress, silent
from pose_pipeline.detectors.evaluation.contact_sheet import write_contact_sheet
from pose_pipeline.detectors.evaluation.held_out import error_table, measure, split
from pose_pipeline.detectors.loading import FOREIGN, load_model
from pose_pipeline.detectors.model_file import ModelFile
from pose_pipeline.detectors.silhouette.pasting import pasted_together
from pose_pipeline.formats.labels.reading import read_labelled_set
from pose_pipeline.formats.suffixes import IMAGE_SUFFIXES
from pose_pipeline.formats.video import read_image
from pose_pipeline.study.own_files import SETTINGS, own_file

METHODS = {
    "learned": ("pose_pipeline.detectors.learned.training", {"backbone", "effort", "turns"}),
    "parts": ("pose_pipeline.detectors.hog.training.trainer", {"negatives"}),
    "cascade": ("pose_pipeline.detectors.cascade.training", {"negatives", "ellipse"}),
}
"""Each method's module, with `train(labelled, *, progress, **options) -> ModelFile`, and the options it takes."""


@dataclass(frozen=True)
class TrainResult:
    """A trained model, and how good it is.

    Attributes
    ----------
    model : Path
        The model's file.
    trained_on, held_out : int
        How many images it learned from, and how many were kept from it.
    errors : list of dict
        A row for each keypoint and one for all, on the held-out images. With none held out, they are on the training
        images, which flatters the model.
    worst : Path
        A picture of the worst of those images.
    """

    model: Path
    trained_on: int
    held_out: int
    errors: list[dict[str, Any]]
    worst: Path


def train(
    labels: Path | str,
    out: Path | str,
    *,
    method: str = "learned",
    from_poses: bool = False,
    hold_out: float = 0.1,
    effort: float | None = None,
    turns: bool | None = None,
    backbone: str | None = None,
    negatives: Path | str | None = None,
    ellipse: Sequence[str] | str | None = None,
    progress: Progress = silent,
) -> TrainResult:
    """Train a detector, and measure its error on images that it has not seen.

    Parameters
    ----------
    labels : path
        A DeepLabCut project or label file, a SLEAP `.slp`, COCO keypoints JSON, or a folder of videos with
        `.labels.csv` files.
    out : path
        The model file to write. An existing file is replaced only if it is a model.
    method : str
        `learned`, `parts` or `cascade`.
    from_poses : bool
        If true, `labels` is a study that has been run, and its surest poses are the labels.
    hold_out : float
        The share of images to keep from training, from 0 to 0.5.
    effort : float, optional
        For `learned`: train this many times as long as usual, from 0.01 to 100.
    turns : bool, optional
        For `learned`: whether subjects turn freely in the image. By default, the labels tell.
    backbone : str, optional
        For `learned`: a timm ResNet-18 or -34, by its Hugging Face name or as a folder.
    negatives : path, optional
        For `parts` and `cascade`: a folder of images without any subject.
    ellipse : list of str, optional
        For `cascade`: learn the ellipse through these front, back, left and right keypoints.
    progress : callable, optional
        Called with an activity, how much of it is done, and its total.

    Returns
    -------
    TrainResult

    Examples
    --------
    >>> import pose_pipeline
    >>> result = pose_pipeline.train("labelled", "models/mouse.model", method="cascade", hold_out=0.25)
    >>> result.model.is_file(), result.trained_on, result.held_out
    (True, 9, 3)
    """
    if method not in METHODS:
        raise UserError(f"there is no method {method!r}; choose one of {', '.join(METHODS)}")
    if not (0 <= hold_out <= 0.5 and (effort is None or 0.01 <= effort <= 100)):
        raise UserError("hold_out must be from 0 to 0.5, and effort from 0.01 to 100")
    module, accepted = METHODS[method]
    given = {"effort": effort, "turns": turns, "backbone": backbone, "negatives": negatives, "ellipse": ellipse}
    options: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if unused := sorted(options.keys() - accepted):
        raise UserError(f"--{unused[0]} has no effect with --method {method}")
    _check_destination(out := Path(out).expanduser())
    if negatives is not None:
        options["negatives"] = _negatives(Path(negatives).expanduser())
    trainer, (labelled, outlined) = import_module(module), _labels(Path(labels).expanduser(), from_poses)
    if names := options.pop("ellipse", None):
        labelled = trainer.as_ellipses(
            labelled, [*map(str.strip, names.split(",") if isinstance(names, str) else names)]
        )
    training, held = split(labelled, hold_out)
    poses = np.concatenate([image.poses for image in training.images])
    training = replace(training, skeleton=complete_skeleton(training.skeleton, poses))
    pasted = pasted_together([image for image in training.images if image.group in outlined and not names])
    trainer.train(replace(training, images=(*training.images, *pasted)), progress=progress, **options).save(out)

    detector, sheet = load_model(out), out.with_name(f"{out.name}.worst.png")
    attempts = measure(detector, held or training.images, progress)
    write_contact_sheet(sheet, attempts)
    header, rows = error_table(attempts, detector.skeleton.keypoints)
    return TrainResult(
        out, len(training.images), len(held), [dict(zip(header, row, strict=True)) for row in rows], sheet
    )


def _labels(path: Path, from_poses: bool) -> tuple[LabelledSet, Collection[str]]:
    """The labelled images, and the groups of them whose animals can be cut out and pasted."""
    if from_poses:
        found = sure_poses(path)
        return found.labelled, found.outlined
    try:
        return read_labelled_set(path), ()
    except UserError as error:
        if path.is_dir() and own_file(path, SETTINGS).exists():
            raise UserError(f"{error}. To learn from this study's own poses, add --from-poses") from error
        raise


def _check_destination(out: Path) -> None:
    """Fail before the training, not after it."""
    if out.is_dir():
        raise UserError(f"{out}: is a folder; --out names the model's file, such as {out / 'subject.model'}")
    if out.suffix.lower() in FOREIGN:
        raise UserError(f"{out}: {out.suffix} stands for another tool's model; name it {out.stem}.model")
    if out.exists() and out.stat().st_size:
        try:
            ModelFile.load(out)
        except UserError:
            raise UserError(f"{out}: exists and is not a model, so it is not replaced; choose another --out") from None
    out.parent.mkdir(parents=True, exist_ok=True)


def _negatives(folder: Path) -> list[Any]:
    paths = sorted(path for path in folder.rglob("[!.]*") if path.suffix.lower() in IMAGE_SUFFIXES)
    if not paths:
        raise UserError(f"{folder}: --negatives takes a folder of images, and there are none here")
    return [partial(read_image, path) for path in paths]
