"""The log odds and thresholds of the identity search. `python -m benchmarks.cleaning.fit_identities` tests each one."""

from dataclasses import dataclass, field


def _rule(default: float) -> float:
    """A weight whose rule is switched off by 0."""
    return field(default=default, metadata={"optional": True})


@dataclass(frozen=True)
class IdentityWeights:
    neutral_score: float = 0.3
    """An instance with this share of a sure score is no evidence for or against a subject. More drops faint ones."""
    frame_gain: float = 2.0
    """The log odds gained for each sure frame that a track explains. More keeps instances that fit poorly."""
    duplicate_distance: float = _rule(0.3)
    """In subject sizes. An instance this near a better one, or within three times the scatter, may duplicate it."""
    link_cost: float = _rule(0.7)
    """Each link costs this share of an ordinary link's log odds, so that fragments do not outweigh a steady run."""
    overlapped_link_cost: float = _rule(0.6)
    """The further share that a link to a possible duplicate costs."""
    gap: float = _rule(1.0)
    """A link costs these log odds times the log of its gap in frames, because subjects are seen in most frames."""
    wander: float = 0.01
    """The subject sizes that a subject may move in a frame without the flow showing it. More forgives jumps."""
    implausibility: float = _rule(1.5)
    """A pose's quality falls by this times the share of its points that are out of place, so it is trusted less."""
    completion: float = _rule(1.0)
    """At 1, a partial pose's middle is measured with its missing points where they usually lie. At 0, it is not."""
    spots: float = _rule(6.0)
    """The factor on the log odds that spots carried by the flow lie on a tracklet's body. It decides close contact."""
    posture: float = _rule(0.5)
    """The factor on the log odds from the similarity of the two poses that a link joins."""
    appearance: float = _rule(5.0)
    """The most log odds that colours and limb lengths count for or against a link."""
    names: float = _rule(1.0)
    """The factor on the log odds, measured in the clip, that the pose file's names are right."""
    entry_cost: float = _rule(8.0)
    """The log odds against a subject beyond the usual number entering at the border. Less splits tracks there."""
    stranger_cost: float = 12.0
    """The log odds against such a subject appearing anywhere else. More makes an absent subject's track leap to it."""
    birth_discount: float = _rule(0.7)
    """Hypotheses are at first ranked without this share of a new subject's cost, so that they are not pruned early."""
    occluded_subjects: float = _rule(3)
    """Where subjects come and go, the search allows this many more than were ever seen together."""
    entered_bonus: float = _rule(2.0)
    """A subject that touches the border needs to be seen for only 1 / (1 + this) of the usual time to get a track."""


WEIGHTS = IdentityWeights()
