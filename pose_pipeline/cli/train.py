"""`pose-pipeline train`: make a detector from labelled frames."""

from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from pose_pipeline.cli.shared import counted, print_table, progress_bar, say
from pose_pipeline.core.errors import UserError

if TYPE_CHECKING:
    from pose_pipeline.core.labelled import LabelledImage, LabelledSet

METHODS = {
    "learned": ("pose_pipeline.detectors.learned.training", {"backbone", "effort", "turns"}),
    "parts": ("pose_pipeline.detectors.hog.training.trainer", {"negatives"}),
    "cascade": ("pose_pipeline.detectors.cascade.training", {"negatives", "ellipse"}),
}
"""Each method's module, with `train(labelled, *, progress, **options) -> ModelFile`, and the options it takes."""


def train(
    labels: Annotated[
        Path,
        typer.Argument(
            help="A DeepLabCut project or label file, a SLEAP .slp, COCO keypoints JSON, "
            "or a folder of videos with .labels.csv files."
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The model file to write.")],
    method: Annotated[Literal["learned", "parts", "cascade"], typer.Option(help="The kind of detector.")] = "learned",
    hold_out: Annotated[
        float, typer.Option(min=0, max=0.5, help="The share of images kept from training, to measure the error on.")
    ] = 0.1,
    effort: Annotated[
        float | None, typer.Option(min=0.01, max=100, help="learned: train this many times as long as usual.")
    ] = None,
    turns: Annotated[
        bool | None,
        typer.Option(
            "--turns/--upright", help="learned: whether subjects turn freely in the image. By default the labels tell."
        ),
    ] = None,
    backbone: Annotated[
        str | None, typer.Option(help="learned: a timm ResNet-18 or -34, by its Hugging Face name or as a folder.")
    ] = None,
    negatives: Annotated[
        Path | None, typer.Option(metavar="DIR", help="parts, cascade: a folder of images without any subject.")
    ] = None,
    ellipse: Annotated[
        str | None,
        typer.Option(metavar="FRONT,BACK,LEFT,RIGHT", help="cascade: learn the ellipse through these four keypoints."),
    ] = None,
) -> None:
    """Train a detector, and print its error on images that it has not seen."""
    from pose_pipeline.detectors.evaluation.held_out import split

    module, accepted = METHODS[method]
    given = {"effort": effort, "turns": turns, "backbone": backbone, "negatives": negatives, "ellipse": ellipse}
    options: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if unused := sorted(options.keys() - accepted):
        raise UserError(f"--{unused[0]} has no effect with --method {method}")
    _check_destination(out)
    if negatives is not None:
        options["negatives"] = _negatives(negatives)
    training, held = split(_read(labels, options.pop("ellipse", None)), hold_out)
    training = _with_tree(training)
    say(f"Training on {counted(len(training.images), 'image')}, with {len(held):,} held out.")
    with progress_bar() as progress:
        import_module(module).train(training, progress=progress, **options).save(out)
    say(f"Wrote {out}. Use it in a study's pose.yaml, as `model:` under `detector:`.")
    say("Its error on the held-out images:" if held else "Its error on the training images, which flatters it:")
    _show_errors(out, held or training.images)


def _check_destination(out: Path) -> None:
    """Fail before the training, not after it."""
    from pose_pipeline.detectors.loading import FOREIGN
    from pose_pipeline.detectors.model_file import ModelFile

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
    from pose_pipeline.formats.suffixes import IMAGE_SUFFIXES
    from pose_pipeline.formats.video import read_image

    paths = sorted(path for path in folder.rglob("[!.]*") if path.suffix.lower() in IMAGE_SUFFIXES)
    if not paths:
        raise UserError(f"{folder}: --negatives takes a folder of images, and there are none here")
    return [partial(read_image, path) for path in paths]


def _read(labels: Path, ellipse: str | None) -> "LabelledSet":
    from pose_pipeline.formats.labels.reading import read_labelled_set

    labelled = read_labelled_set(labels)
    if ellipse is None:
        return labelled
    from pose_pipeline.detectors.cascade.training import as_ellipses

    return as_ellipses(labelled, [name.strip() for name in ellipse.split(",")])


def _with_tree(labelled: "LabelledSet") -> "LabelledSet":
    import numpy as np

    from pose_pipeline.algorithms.skeletons import complete_skeleton

    poses = np.concatenate([image.poses for image in labelled.images])
    return replace(labelled, skeleton=complete_skeleton(labelled.skeleton, poses))


def _show_errors(model: Path, images: "tuple[LabelledImage, ...]") -> None:
    from pose_pipeline.detectors.evaluation.contact_sheet import write_contact_sheet
    from pose_pipeline.detectors.evaluation.held_out import error_table, measure
    from pose_pipeline.detectors.loading import load_model

    detector, sheet = load_model(model), model.with_name(f"{model.name}.worst.png")
    with progress_bar() as progress:
        attempts = measure(detector, images, progress)
    print_table(*error_table(attempts, detector.skeleton.keypoints))
    write_contact_sheet(sheet, attempts)
    say(f"The worst of them are in {sheet}: rings are labels, and dots are the model's.")
