"""How candidates become tracks. The defaults are meant for every recording; most of the rest selects baselines."""

from typing import Self

from pydantic import Field, model_validator

from pose_pipeline.algorithms.options import Limbs, Merging
from pose_pipeline.study.settings.section import Section


class MixingSettings(Section):
    flow: float | None = Field(None, ge=0, description="λ1: the weight of following the flow.")
    attachment: float | None = Field(None, ge=0, description="λ2: the weight of a limb starting where its parent ends.")
    motion: float | None = Field(None, ge=0, description="λ3: the reward for an extremity that moves.")
    dynamics: float | None = Field(None, ge=0, description="λ4: the weight of joints moving little.")
    dense_points: int | None = Field(None, ge=0, le=16, description="Points between joints that follow the flow too.")
    patch_px: float | None = Field(
        None, ge=0, le=128, description="Take the strongest flow in a patch of this side; 0 for the flow at the point."
    )


class TrackingSettings(Section):
    count: int | None = Field(
        None, ge=1, description="At most this many tracks; metadata.csv's `count` goes first. Absent: estimated."
    )
    min_confidence: float | None = Field(
        None, ge=0, le=1, description="Fainter points count only between surer ones. Absent: from the data."
    )
    max_gap_s: float = Field(1.0, ge=0, le=10, description="Gaps up to this long are filled.")
    smoothing: float = Field(1.0, ge=0, description="Multiplies the estimated strength of smoothing; 0 turns it off.")
    repair: bool = Field(True, description="Whether points that jump away or trade places are put right.")
    appearance: bool = Field(True, description="Whether size and colour help to tell subjects apart.")
    merging: Merging = Field(
        "pose_nms", description="How candidates are merged: `pose_nms`, or the baselines `box_nms`, `track_by_detect`."
    )
    radius_px: float | None = Field(None, gt=0, description="Pose-NMS's radius. Absent: from the subjects' size.")
    time_weight: float = Field(1.0, ge=0, description="Pose-NMS's λ.")
    window: int | None = Field(
        None, ge=1, le=1024, description="Pose-NMS's T, the frames solved together; 1 is single-frame. Absent: all."
    )
    restarts: int = Field(0, ge=0, le=100, description="How often Pose-NMS starts again from random seeds.")
    nms_overlap: float | None = Field(
        None, ge=0, le=1, description="First drop boxes that overlap a better one by more. Absent: 0.3 for baselines."
    )
    limbs: Limbs = Field(
        "mixing",
        description="How limbs are chosen: `mixing`, or the baselines `whole_pose`, `single_image`, `centroid`.",
    )
    limb_scale_px: float | None = Field(None, gt=0, description="Limb mixing's unit of length. Absent: from the size.")
    mixing: MixingSettings = Field(
        default_factory=MixingSettings, description="Limb mixing's weights. Absent: by the kind of detector."
    )

    @model_validator(mode="after")
    def _each_has_an_effect(self) -> Self:
        given = self.model_fields_set | {f"mixing.{name}" for name in self.mixing.model_fields_set}
        per_limb = {"mixing.attachment", "mixing.motion", "mixing.dynamics", "mixing.dense_points"}
        unused = {
            "merging: box_nms": {"radius_px", "time_weight", "window", "restarts"},
            "window: 1": {"time_weight"},
            "limbs: whole_pose": per_limb,
            "limbs: single_image": per_limb | {"mixing.flow", "mixing.patch_px", "limb_scale_px"},
            "limbs: centroid": per_limb | {"mixing.flow", "mixing.patch_px", "limb_scale_px"},
        }
        for key in ("merging", "window", "limbs"):
            choice = f"{key}: {getattr(self, key)}"
            if idle := given & unused.get(choice, set()):
                raise ValueError(f"`{min(idle)}` has no effect with `{choice}`")
        return self
