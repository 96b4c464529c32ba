"""The first network, which proposes where bodies are. It goes mostly by faces, and can miss a person's back."""

import numpy as np
from scipy.special import expit

from pose_pipeline.detectors.crops.views import Picture, as_complex
from pose_pipeline.detectors.person.anatomy import Circle
from pose_pipeline.detectors.person.runtime import Network
from pose_pipeline.detectors.person.weights import NetworkFile

SIDE_PX = 224
ANCHORS_PER_CELL = {8: 2, 16: 2, 32: 6}
"""For each stride in pixels, the number of outputs that belong to one cell of its grid."""
LEAST_BELIEF = 0.1
"""Proposals are taken down to this belief, since the landmark network checks each one."""
MOST_PROPOSALS = 8


def _anchors() -> np.ndarray:
    grids = []
    for stride, count in ANCHORS_PER_CELL.items():
        centres = np.arange(stride / 2, SIDE_PX, stride) - 0.5
        grids.append(np.repeat(centres + 1j * centres[:, None], count))
    return np.concatenate(grids)


class Finder:
    def __init__(self, file: NetworkFile) -> None:
        self._anchors = _anchors()
        outputs = [(len(self._anchors), 12), (len(self._anchors), 1)]
        self._network = Network(file, "person finder", (SIDE_PX, SIDE_PX, 3), outputs)

    def proposals(self, picture: Picture, area: Circle) -> list[Circle]:
        """Return the circle of each body in the square around `area`, with the likeliest first."""
        view = area.view(SIDE_PX)
        offsets, logits = self._network(picture.crop(view, (SIDE_PX, SIDE_PX), 3) * np.float32(2 / 255) - 1)
        belief = expit(logits[:, 0])
        left = np.flatnonzero(belief > LEAST_BELIEF)
        # Each output has the face's centre and size, then the middle of the hips and a point on the body's circle.
        face, size, hips, rim = as_complex(offsets.reshape(-1, 6, 2)[:, :4]).T
        face, hips, rim = (view.to_image(points + self._anchors) for points in (face, hips, rim))
        found: list[Circle] = []
        while len(left) and len(found) < MOST_PROPOSALS:
            best = left[belief[left].argmax()]
            same = abs(face[left] - face[best]) <= abs(size[best].real * view.step) / 2
            centre, top = (np.average(points[left[same]], weights=belief[left[same]]) for points in (hips, rim))
            found.append(Circle(complex(centre), complex(top - centre)))
            left = left[~same]
        return found
