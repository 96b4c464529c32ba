"""What counts as the body, as rest, as an entry and as contact, and which groups are compared."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field, NonNegativeFloat, PositiveFloat, ValidationInfo, field_validator

from pose_pipeline.study.settings.section import Section
from pose_pipeline.study.settings.shapes import Shape

ELSEWHERE = "elsewhere"
"""The name under which the views report whatever lies in no zone."""
MOST_FACTORS = 3
_NAMES_A_SHELTER = re.compile(
    r"(dark|shelter|nest|hide|hut|house|refuge|burrow|den|igloo|tube|tunnel)"
    r"[\W_]*(box|zone|side|area|chamber|compartment)?[\W_]*\d*",
    re.IGNORECASE,
)


def quantity(text: str, per: str = "") -> tuple[float, str]:
    """The amount and unit of a length such as `5 mm`, or with `per="/s"` of a speed."""
    if not (match := re.fullmatch(rf"\s*(\d+\.?\d*|\.\d+)\s*(px|mm|cm|bodies|body){per}\s*", text)):
        raise ValueError(f"give a number and its unit, such as `20 px{per}`, `5 mm{per}` or `0.25 bodies{per}`")
    amount, unit = float(match[1]), match[2]
    return {"cm": (amount * 10, "mm"), "body": (amount, "bodies")}.get(unit, (amount, unit))


def _named_apart(zones: dict[str, Shape]) -> dict[str, Shape]:
    if ELSEWHERE in zones:
        raise ValueError(f"`{ELSEWHERE}` stands for what is in no zone; give yours another name")
    return zones


Zones = Annotated[dict[str, Shape], AfterValidator(_named_apart)]


class AnalysisSettings(Section):
    centre: tuple[str, ...] | None = Field(
        None,
        min_length=1,
        description="The keypoints whose mean is the body's centre. Absent: all, or a silhouette's `centre`.",
    )
    heading: tuple[str, str] | None = Field(
        None, description="`[back, front]` keypoints. Absent: found by usual names, such as `tail_base` and `nose`."
    )
    immobile_speed: str = Field(
        "0.2 bodies/s", description="Slower than this is still. In `px/s`, `mm/s`, `cm/s` or `bodies/s`."
    )
    immobile_s: NonNegativeFloat = Field(1, description="The shortest stillness that is a bout of immobility.")
    dwell_s: NonNegativeFloat = Field(
        0.2, description="A shorter stay in a zone is not an entry, and a shorter absence is not an exit."
    )
    shelters: tuple[str, ...] | None = Field(
        None,
        description="The zones in which an animal is out of sight. One that vanishes at a shelter stays in it. "
        "Absent: those with usual names, such as `dark`, `dark box`, `shelter` and `nest`.",
    )
    hiding_s: NonNegativeFloat = Field(
        1, description="A shorter absence is a lapse of tracking, and counts for no zone unless it is within a shelter."
    )
    contact_distance: str = Field(
        "0.2 bodies",
        description="Two subjects touch if keypoints of their bodies are this near. In `px`, `mm`, `cm` or `bodies`.",
    )
    contact_s: NonNegativeFloat = Field(0.2, description="The shortest touch that is a bout of contact.")
    facing_deg: float = Field(45, gt=0, le=180, description="A subject faces what lies this near to straight ahead.")
    bin_s: PositiveFloat = Field(60, description="The length of a time bin.")
    factors: tuple[str, ...] | None = Field(
        None,
        min_length=1,
        max_length=MOST_FACTORS,
        description="The columns of `metadata.csv` that `group_tests` tests together, such as `[genotype, day]`. "
        "Absent: all that sort the animals into groups.",
    )

    def is_shelter(self, zone: str) -> bool:
        return bool(_NAMES_A_SHELTER.fullmatch(zone)) if self.shelters is None else zone in self.shelters

    @field_validator("immobile_speed", "contact_distance")
    @classmethod
    def _has_unit(cls, text: str, info: ValidationInfo) -> str:
        quantity(text, "/s" if info.field_name == "immobile_speed" else "")
        return text
