"""The learned detector on four data sets, and beside DeepLabCut and sleap-nn.

    python -m benchmarks.detectors [open-field] [wheel] [flies] [people] [peers]

Everything goes through the command line with default settings.
"""

import csv
import json
import os
import shutil
import subprocess
import sys
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks.common import command, new_study, peer_python, print_table
from pose_pipeline import connect
from pose_pipeline.algorithms.accuracy.detection import match_nearest
from pose_pipeline.algorithms.accuracy.identity import identity_scores
from pose_pipeline.algorithms.accuracy.keypoints import either_way_round, subject_size, within
from pose_pipeline.algorithms.accuracy.pairs import distances, from_dense, take
from pose_pipeline.algorithms.skeletons import mirror_pairs_from_names
from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.formats.labels.reading import read_labelled_set
from pose_pipeline.formats.poses import read_poses
from testbed.paths import DATA, OUT

HERE = OUT / "detectors"
OPEN_FIELD = DATA / "animals/mouse-openfield"
OPEN_FIELD_VIDEO = OPEN_FIELD / "videos/m3v1mp4.mp4"
OPEN_FIELD_TRAINING = 93
PEOPLE_TEST = DATA / "people/jhmdb/test"
TORCH = ["torch==2.14.1", "torchvision==0.29.1"]
PEERS = {"deeplabcut": "3.0.2", "sleap-nn": "0.3.5"}
PEER_FRAMES = {"deeplabcut": 100, "sleap-nn": 400}


def open_field():
    model, cost = train("open-field", first_stills("open-field", OPEN_FIELD, OPEN_FIELD_TRAINING))
    errors = still_errors(model, OPEN_FIELD, OPEN_FIELD_TRAINING)
    (HERE / "open-field.json").write_text(json.dumps(cost | {"errors": errors.tolist()}))
    study = new_study("open-field", {"mouse.mp4": OPEN_FIELD_VIDEO}, {"detector": {"model": str(model)}})
    command("run", "--study", study)
    files = [read_poses(path) for path in sorted((OPEN_FIELD / "predictions").iterdir())]
    networks = np.array([file.candidates.points for file in files])
    tracks = stored_tracks(study, "mouse.mp4", files[0].skeleton.keypoints)
    longest = tracks[:, np.isfinite(tracks).sum(axis=(0, 2, 3)).argmax()]
    others = [share_within_10_px(each, np.delete(networks, index, 0)) for index, each in enumerate(networks)]
    # Where two networks take the head for the tail, the median lies in the middle of the body.
    torn = distances(networks, np.median(networks, axis=0)).min(axis=0) > 30
    return [
        *summary(cost, errors),
        ("video: % within 10 px of four networks' median", share_within_10_px(longest, networks)),
        ("each network against the other three", f"{min(others):.1f} to {max(others):.1f}"),
        ("% of points where that median is over 30 px from all four", 100 * float(torn.mean())),
        ("% within 10 px at the other points", share_within_10_px(longest[~torn], networks[:, ~torn])),
        ("tracks", tracks.shape[1]),
    ]


def wheel():
    project = DATA / "animals/mouse-mirror-wheel"
    model, cost = train("wheel", first_stills("wheel", project, 72))
    test = read_labelled_set(project).images[72:]
    hidden = np.isnan([image.poses[0, :, 0] for image in test])
    left_out = np.isnan(predicted(model, project, 72)[..., 0])[hidden]
    return [*summary(cost, still_errors(model, project, 72)), ("% of hidden points left out", 100 * left_out.mean())]


def flies():
    folder = DATA / "animals/flies-pair-courtship"
    reference = read_poses(folder / "demo-flies13-preds.slp")
    keypoints, poses, half = reference.skeleton.keypoints, reference.candidates, 675
    labels = fresh("flies-labels")
    (labels / "flies.mp4").symlink_to(folder / "fly_clip.mp4")
    chosen = poses[np.isin(poses.frame, np.linspace(0, half - 1, 60).astype(int))]
    rows = [
        (chosen.frame[pose], chosen.identity[pose], keypoints[keypoint], *chosen.points[pose, keypoint])
        for pose, keypoint in np.argwhere(np.isfinite(chosen.points[..., 0]))
    ]
    with (labels / "flies.labels.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("frame", "track", "keypoint", "x", "y"), *rows])
    model, cost = train("flies", labels)
    study = new_study("flies", {"flies.mp4": folder / "fly_clip.mp4"}, {"detector": {"model": str(model)}})
    (study / "metadata.csv").write_text(f"path,start_s\nflies.mp4,{half / 25}\n")
    command("run", "--study", study)
    tracks = stored_tracks(study, "flies.mp4", keypoints)
    found, truth = from_dense(tracks), poses.between(half, 2 * half)
    errors = distances(take(found.points, match_nearest(found, truth)), truth.points)
    return [
        *summary(cost, errors[np.isfinite(truth.points[..., 0])]),
        ("tracks", tracks.shape[1]),
        ("switches", identity_scores(found, truth).switches),
        ("keypoints", int(np.isfinite(tracks).any(axis=(0, 1, 3)).sum())),
    ]


def people():
    model, cost = train("people", DATA / "people/jhmdb/train")
    ours, released = (people_pck(people_study(each)) for each in (model, DATA / "models/PARSE_model.mat"))
    return [("training, s", cost["wall_s"]), ("PCK at 0.1, learned", ours), ("PCK at 0.1, PARSE_model.mat", released)]


def people_study(model):
    videos = {path.name: path for path in PEOPLE_TEST.glob("*.avi")}
    study = new_study(f"people-{model.stem}", videos, {"detector": {"model": str(model)}})
    command("run", "--study", study)
    return study


def people_pck(study):
    """Over the 13 joints that both models have, with sides either way round, for each clip's most accurate track."""
    correct = []
    for video in PEOPLE_TEST.glob("*.avi"):
        labels = read_poses(video.with_suffix(".labels.csv"))
        shared = [index for index, name in enumerate(labels.skeleton.keypoints) if name not in ("face", "belly")]
        names = tuple(labels.skeleton.keypoints[index] for index in shared)
        mirrored = Skeleton(names, mirror_pairs=mirror_pairs_from_names(names)).mirrored
        truth, radius_px = labels.candidates.points[:, shared], 0.1 * subject_size(labels.candidates.points)
        tracks = stored_tracks(study, video.name, names)[labels.candidates.frame].swapaxes(0, 1)
        each = [within(either_way_round(track, truth, mirrored), truth, radius_px) for track in tracks]
        correct.append(max(each, key=np.nansum, default=np.zeros(truth.shape[:2])))
    return 100 * float(np.nanmean(np.concatenate(correct)))


def open_field_model():
    if not (HERE / "open-field.json").exists():
        HERE.mkdir(parents=True, exist_ok=True)
        open_field()
    return HERE / "open-field.model"


def peers():
    open_field_model()
    ours = json.loads((HERE / "open-field.json").read_text())
    truth = np.array([image.poses[0] for image in read_labelled_set(OPEN_FIELD).images[OPEN_FIELD_TRAINING:]])
    results = [("pose-pipeline", ours["cpu_s"], np.array(ours["errors"]))]
    for name, version in PEERS.items():
        trained_peer(name)
        stored = np.load(HERE / name / "result.npz")
        results.append((f"{name} {version}", float(stored["cpu_seconds"]), distances(stored["points"], truth)))
    rows = [(name, cpu_s, float(np.nanmean(px)), float(np.nanmedian(px))) for name, cpu_s, px in results]
    print_table("Open-field stills", ["detector", "training, CPU s", "mean px", "median px"], rows)


def trained_peer(name):
    """The command of its script. It gets ten times our CPU time, and keeps its model for as long as that holds."""
    budget_s = 10 * json.loads(open_field_model().with_suffix(".json").read_text())["cpu_s"]
    python = peer_python(name, [*TORCH, f"{name}=={PEERS[name]}"])
    script = [python, Path(__file__).with_name("detector_peers") / f"with_{name.replace('-', '_')}.py"]
    result = HERE / name / "result.npz"
    if not result.exists() or np.load(result)["cpu_seconds"] < budget_s:
        one_thread = os.environ | {"OMP_NUM_THREADS": "1"}  # idle threads would spend its budget
        line = [*script, "train", peer_folder(name), str(budget_s)]
        subprocess.run(line, check=True, env=one_thread, stdout=sys.stderr)
    return script


def peer_frames_per_second(name):
    """Decoding and detection alone, with the model loaded."""
    line = [*trained_peer(name), "time", HERE / name, video_start(PEER_FRAMES[name])]
    return float(subprocess.run(line, check=True, stdout=subprocess.PIPE, text=True).stdout.split()[-1])


def video_start(frames):
    """The first frames of the open-field video, copied without decoding them."""
    import av

    path = HERE / f"first-{frames}.mp4"
    with av.open(OPEN_FIELD_VIDEO) as source, av.open(path, "w") as copy:
        stream = copy.add_stream_from_template(source.streams.video[0])
        for packet in islice(source.demux(video=0), frames):
            packet.stream = stream
            copy.mux(packet)
    return path


def peer_folder(name):
    folder, labelled = fresh(name), read_labelled_set(OPEN_FIELD)
    paths = [str(OPEN_FIELD / image.name) for image in labelled.images]
    points = [image.poses[0] for image in labelled.images[:OPEN_FIELD_TRAINING]]
    stills = {"train": paths[:OPEN_FIELD_TRAINING], "test": paths[OPEN_FIELD_TRAINING:]}
    np.savez(folder / "stills.npz", points=points, keypoints=labelled.skeleton.keypoints, **stills)
    (folder / "video.mp4").symlink_to(OPEN_FIELD_VIDEO)
    return folder


def fresh(name):
    shutil.rmtree(HERE / name, ignore_errors=True)
    (HERE / name).mkdir(parents=True)
    return HERE / name


def first_stills(name, project, count):
    """The label file of a DeepLabCut project, cut after `count` stills."""
    folder = fresh(f"{name}-labels")
    (folder / "labeled-data").symlink_to(project / "labeled-data")
    lines = next(project.rglob("CollectedData*.csv")).read_text().splitlines(keepends=True)
    (folder / "CollectedData.csv").write_text("".join(lines[: 3 + count]))
    return folder / "CollectedData.csv"


def train(name, labels):
    model, before = HERE / f"{name}.model", os.times()
    print(command("train", labels, "--out", model), file=sys.stderr)
    spent = np.subtract(os.times(), before)
    return model, {"wall_s": float(spent[4]), "cpu_s": float(spent[2] + spent[3])}


def predicted(model, project, first):
    """(stills, K, 2) the best pose in each of a project's stills from `first` on."""
    labelled = read_labelled_set(project)
    paths = [str(project / image.name) for image in labelled.images[first:]]
    points = np.full((len(paths), len(labelled.skeleton), 2), np.nan)
    for row in csv.DictReader(command("predict", model, *paths).splitlines()):
        if row["instance"] == "0":
            points[paths.index(row["image"]), labelled.skeleton.keypoints.index(row["keypoint"])] = row["x"], row["y"]
    return points


def still_errors(model, project, first):
    """The error of each labelled point; NaN where the model left it out."""
    truth = np.array([image.poses[0] for image in read_labelled_set(project).images[first:]])
    return distances(predicted(model, project, first), truth)[np.isfinite(truth[..., 0])]


def summary(cost, errors):
    return [
        ("training, s", cost["wall_s"]),
        ("% of labelled points missed", 100 * np.isnan(errors).mean()),
        ("mean error of the rest, px", float(np.nanmean(errors))),
        ("median error, with a miss as infinite, px", float(np.median(np.nan_to_num(errors, nan=np.inf)))),
    ]


def stored_tracks(study, path, keypoints):
    """(frames, tracks, K, 2) from the study's `poses`."""
    with connect(study) as tables:
        clip, frames = tables.execute("SELECT clip, frame_count FROM clips WHERE path = ?", [path]).fetchone()
        rows = tables.execute("SELECT frame, track, keypoint, x, y FROM poses WHERE clip = ?", [clip]).fetchall()
    tracks = sorted({row[1] for row in rows})
    points = np.full((frames, len(tracks), len(keypoints), 2), np.nan)
    for frame, track, keypoint, x, y in rows:
        if keypoint in keypoints:
            points[frame, tracks.index(track), keypoints.index(keypoint)] = x, y
    return points


def share_within_10_px(points, networks):
    return 100 * float((distances(points, np.median(networks, axis=0)) <= 10).mean())


CASES = {"open-field": open_field, "wheel": wheel, "flies": flies, "people": people, "peers": peers}

if __name__ == "__main__":
    HERE.mkdir(parents=True, exist_ok=True)
    for case in sys.argv[1:] or CASES:
        if rows := CASES[case]():
            print_table(case, ["measure", "result"], rows)
