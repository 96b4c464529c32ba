"""What a clip's pose files hold, once they are fitted to its video and understood. One update reads them once."""

from dataclasses import dataclass

from pose_pipeline.core.errors import UserError
from pose_pipeline.engine.stage import Work
from pose_pipeline.formats.poses import PoseFile
from pose_pipeline.study.clip import Clip
from pose_pipeline.tables.ingest.fitting import Fitter, Video
from pose_pipeline.tables.ingest.layout import Layout
from pose_pipeline.tables.ingest.pose_files import read_ensemble
from pose_pipeline.tables.ingest.stored_flow import StoredFlow

_CHOICES = (
    "If none is on its way, set `detector: {model: silhouette}` for animals under a fixed camera, "
    "or `detector: {model: person}` for people"
)


@dataclass(frozen=True)
class Imported:
    poses: PoseFile
    layout: Layout
    decisions: list[str]
    """A sentence for each thing that was decided without being told."""


def imported(work: Work) -> Imported:
    """The stage has `flow_fields` among its inputs."""
    if "imported" not in work.shared:
        clip, flow = work.clip, work.open("flow_fields")
        if not clip.pose_files:
            raise UserError(f"recordings/{clip.path}: {_why_none(clip)}")
        size = [flow.facts[name] for name in ("width", "height", "frame_count") if flow.facts]
        fit = Fitter(clip, Video(size[0], size[1], size[2], StoredFlow(flow)) if size else None)
        poses = read_ensemble(clip.pose_files, fit)
        layout = Layout.of(poses, clip.settings.skeleton)
        if len(clip.pose_files) > 1:
            fit.decisions.append("these files are read together: " + ", ".join(file.name for file in clip.pose_files))
        decisions = [*dict.fromkeys(fit.decisions), *layout.decisions(clip.settings.skeleton)]
        work.shared["imported"] = Imported(poses, layout, decisions)
    return work.shared["imported"]


def _why_none(clip: Clip) -> str:
    if alike := ", ".join(file.name for file in clip.companions.alike[:4]):
        return f"no pose file is surely its own; name the right ones in detector.files, or rename them: {alike}"
    pattern = f" that matches {clip.settings.detector.files!r}" if clip.settings.detector.files else ""
    unread = ", ".join(file.name for file in clip.companions.others[:4] if not pattern)
    beside = f" (not in a known format: {unread})" if unread else ""
    return f"there is no pose file{pattern} beside it{beside}, and pose.yaml names no detector.model. {_CHOICES}"
