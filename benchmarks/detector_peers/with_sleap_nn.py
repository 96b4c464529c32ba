"""sleap-nn on a CPU budget: a small single-instance UNet at half resolution, with free rotation."""

import numpy as np
import sleap_io as sio
from budget import main, within_budget
from omegaconf import OmegaConf
from sleap_nn.inference.predictor import Predictor
from sleap_nn.training.model_trainer import ModelTrainer

RATE = 1e-3
SETTINGS = """
data_config:
  data_pipeline_fw: torch_dataset_cache_img_memory
  validation_fraction: 0.05
  preprocessing: {ensure_grayscale: true, scale: 0.5}
  augmentation_config: {geometric: {rotation_min: -180, rotation_max: 180}}
model_config:
  backbone_config: {unet: {filters: 16, filters_rate: 1.5, max_stride: 16, output_stride: 2}}
  head_configs: {single_instance: {confmaps: {sigma: 2.5, output_stride: 2}}}
trainer_config:
  train_data_loader: {batch_size: 2, num_workers: 0}
  val_data_loader: {batch_size: 2, num_workers: 0}
  trainer_accelerator: cpu
  enable_progress_bar: false
  min_train_steps_per_epoch: 60
  max_epochs: 10000
  save_ckpt: true
  model_ckpt: {save_last: true}
  run_name: model
  early_stopping: {stop_training_on_plateau: false}
"""


def train(folder, images, points, keypoints, cpu_seconds):
    skeleton, video = sio.Skeleton(keypoints), sio.Video.from_filename(list(map(str, images)))
    frames = [
        sio.LabeledFrame(video, row, [sio.Instance.from_numpy(pose, skeleton)]) for row, pose in enumerate(points)
    ]
    sio.Labels(frames).save(str(folder / "labels.slp"))
    config = OmegaConf.create(SETTINGS)
    config.data_config.train_labels_path = [str(folder / "labels.slp")]
    config.trainer_config.ckpt_dir = str(folder)
    trainer = ModelTrainer.get_model_trainer_from_config(config)
    return within_budget(trainer.train, cpu_seconds, RATE, folder, "last.ckpt")


def predictor(folder):
    # With no threshold it gives every keypoint, as DeepLabCut does.
    return Predictor.from_model_paths([str(folder / "model")], device="cpu", peak_threshold=0.0)


def predict(folder, images):
    found = predictor(folder).predict(sio.Video.from_filename(images))
    return np.array([frame.instances[0].numpy() for frame in found])


def video_readers(folder):
    model = predictor(folder)
    yield lambda video: len(model.predict(sio.load_video(video)))


main(train, predict, video_readers)
