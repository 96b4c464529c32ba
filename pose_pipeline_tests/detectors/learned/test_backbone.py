import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from safetensors.numpy import save_file

from pose_pipeline.core.errors import UserError
from pose_pipeline.demo import mice
from pose_pipeline.detectors.learned.backbone import IMAGENET_MEAN, IMAGENET_STD, fetch_weights, quantised_backbone
from pose_pipeline.detectors.learned.training import BACKBONE
from pose_pipeline.detectors.networks.runtime import open_session


def plain_resnet(weights, image):
    def windows(values, side, stride):
        padded = np.pad(values, ((side // 2,) * 2, (side // 2,) * 2, (0, 0)))
        return sliding_window_view(padded, (side, side), axis=(0, 1))[::stride, ::stride]

    def layer(values, name, norm, stride=1):
        kernel = weights[f"{name}.weight"]
        sums = np.tensordot(windows(values, kernel.shape[-1], stride), kernel, ((2, 3, 4), (1, 2, 3)))
        standard = (sums - weights[f"{norm}.running_mean"]) / np.sqrt(weights[f"{norm}.running_var"] + 1e-5)
        return standard * weights[f"{norm}.weight"] + weights[f"{norm}.bias"]

    values = windows(layer((image - IMAGENET_MEAN) / IMAGENET_STD, "conv1", "bn1", 2).clip(0), 3, 2).max(axis=(3, 4))
    for stage in (1, 2, 3):
        for block in (0, 1):
            name, halves = f"layer{stage}.{block}", stage > 1 and block == 0
            inner = layer(values, f"{name}.conv1", f"{name}.bn1", 1 + halves).clip(0)
            shortcut = layer(values, f"{name}.downsample.0", f"{name}.downsample.1", 2) if halves else values
            values = (shortcut + layer(inner, f"{name}.conv2", f"{name}.bn2")).clip(0)
        yield values


@pytest.mark.parametrize("tint", [(1,), (1, 0.6, 0.3)])
@pytest.mark.slow
def test_the_8_bit_graph_gives_the_features_of_the_pretrained_network(tint):
    weights = fetch_weights(BACKBONE)
    grey = next(mice.render(np.random.default_rng(0), np.array([[(60, 50, 1.0)]]), (128, 96)))
    image = (grey[..., None] * tint).astype(np.uint8)
    stages = open_session(quantised_backbone(weights, [image[None]]), 1).run(None, {"image": image[None]})
    for found, expected in zip(stages, plain_resnet(weights, image), strict=True):
        assert np.corrcoef(found[0].ravel(), expected.ravel())[0, 1] > 0.95


def test_a_backbone_may_be_a_folder(tmp_path):
    save_file({"conv1.weight": np.ones(1), "layer3.0.downsample.0.weight": np.ones(1)}, tmp_path / "model.safetensors")
    assert "conv1.weight" in fetch_weights(str(tmp_path))
    save_file({"encoder.weight": np.ones(1)}, tmp_path / "model.safetensors")
    with pytest.raises(UserError, match="must be a ResNet-18"):
        fetch_weights(str(tmp_path))


def test_a_failed_download_says_what_to_do(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(UserError, match="pass that folder as --backbone"):
        fetch_weights("nobody/no-such-network")
