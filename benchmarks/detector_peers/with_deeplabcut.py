"""DeepLabCut on a CPU budget: the ResNet-18 that we use too, trained on small crops that are freely rotated."""

import shutil
from functools import partial

import deeplabcut
import deeplabcut.pose_estimation_pytorch as engine
import numpy as np
import pandas as pd
from budget import main, within_budget

RATE = 5e-4
SETTINGS = {
    "model.backbone.model_name": "resnet18.tv_in1k",
    "model.backbone_output_channels": 512,
    "model.heads.bodypart.heatmap_config.channels": [512, 4],
    "model.heads.bodypart.locref_config.channels": [512, 8],
    "data.train.affine.p": 1.0,
    "data.train.affine.rotation": 180,
    "data.train.affine.scaling": [0.85, 1.15],
    "data.train.crop_sampling.width": 224,
    "data.train.crop_sampling.height": 224,
    "runner.eval_interval": 10_000,
}


def train(folder, images, points, keypoints, cpu_seconds):
    video = str(folder / "video.mp4")
    config = deeplabcut.create_new_project("stills", "peer", [video], working_directory=str(folder), copy_videos=True)
    deeplabcut.auxiliaryfunctions.edit_config(config, {"bodyparts": keypoints, "skeleton": []})
    labelled = next(folder.glob("stills-*/labeled-data/video"))
    names = [("labeled-data", "video", shutil.copy(image, labelled).split("/")[-1]) for image in map(str, images)]
    columns = pd.MultiIndex.from_product([["peer"], keypoints, ["x", "y"]], names=["scorer", "bodyparts", "coords"])
    table = pd.DataFrame(points.reshape(len(names), -1).astype(float), pd.MultiIndex.from_tuples(names), columns)
    table.to_hdf(labelled / "CollectedData_peer.h5", key="df_with_missing")
    deeplabcut.create_training_dataset(config, net_type="resnet_50", userfeedback=False)
    options = {"batch_size": 4, "epochs": 10_000, "save_epochs": 1, "max_snapshots_to_keep": 1, "device": "cpu"}
    training = partial(engine.train_network, config, pytorch_cfg_updates=SETTINGS, **options)
    return within_budget(training, cpu_seconds, RATE, folder, "snapshot-*.pt")


def runner(folder, **options):
    snapshot = max(folder.rglob("snapshot-*.pt"), key=lambda path: path.stat().st_mtime)
    return engine.get_pose_inference_runner(
        snapshot.with_name("pytorch_config.yaml"), snapshot, device="cpu", **options
    )


def predict(folder, images):
    return np.array([found["bodyparts"][0, :, :2] for found in runner(folder).inference(images)])


def video_readers(folder):
    """On whole frames, and with DeepLabCut's dynamic cropping."""
    for options in ({"batch_size": 4}, {"dynamic": engine.DynamicCropper(threshold=0.3, margin=30)}):
        model = runner(folder, **options)
        yield lambda video, model=model: len(engine.video_inference(video, model))


main(train, predict, video_readers)
