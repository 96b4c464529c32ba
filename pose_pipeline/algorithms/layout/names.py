"""What the names of keypoints say: which are parts of a body, and whether they repeat for several subjects."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

_MIDLINE = "nose|snout|head|neck|body(?! ?part)|spine|thorax|abdomen|torso|trunk|chest|pelvis|tail.?base"
_TRUNK = rf"{_MIDLINE}|hip|shoulder|\b(left|right|l)?ears?[lr]?\b"
_BODY_PART = re.compile(
    rf"{_TRUNK}|tail|eye|pupil|mouth|\blip|jaw|\bchin|tongue|whisker|beak|paw|foot|feet|toe|heel|ankle|knee|leg|limb|"
    r"elbow|wrist|hand\b|finger|digit|thumb|wing|\bfin\b|antenna|tarsus|tibia|femur|coxa|\bface|joint|crest"
)
_APPARATUS = re.compile(r"poke|port\b|spout|\bpost\b|\bbar\b|plate|holder")
_WHOLE_SUBJECT = re.compile(
    r"animal|subject|individual|track|id|cent(re|er|roid)|pos(ition)?|mouse|rat|fish|fly|larva|worm|bee|ant|bird|ball"
)
_PLACE_ON_BODY = re.compile(
    r"left|right|front|fore|hind|rear|back|top|bottom|side|mirror|upper|lower|mid(dle)?|cent(re|er|roid)|base|tip|end|"
    r"start|(in|out)er|lateral|medial|dorsal|ventral|(ant|post)erior|proximal|distal|\d+|\w\w?"
)
_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])|(?<=[^\W\d_])(?=\d)|(?<=\d)(?=[^\W\d_])")

Subjects = dict[str, dict[int, str]]
"""For each subject's name, its keypoints' indices in the table and their names within the subject."""


def _words(name: str) -> str:
    return " ".join(filter(None, _WORD_BREAK.split(name))).lower()


def is_body_part(name: str) -> bool:
    return bool(_BODY_PART.search(words := _words(name))) and not _APPARATUS.search(words)


def is_trunk(name: str) -> bool:
    """Whether it is a part that cannot travel without the whole body."""
    return bool(re.search(_TRUNK, _words(name))) and is_body_part(name)


def is_midline(name: str) -> bool:
    """Whether a body has only one of it."""
    return bool(re.search(_MIDLINE, _words(name))) and is_body_part(name)


def is_whole_subject(name: str) -> bool:
    return bool(_WHOLE_SUBJECT.fullmatch(_words(name)))


def is_number(name: str) -> bool:
    return bool(re.fullmatch(r"\W*\d+", name))


def labelled_apart(names: Sequence[str]) -> dict[str, list[int]]:
    """The body parts whose names give another owner than most do, by owner: `pup_nose` beside `nose` and `tail`."""
    owned = defaultdict(list)
    for index, name in enumerate(names):
        if is_body_part(name):
            first, *_, last = _words(name).split() * 2
            owners = (word for word in (first, last) if not (is_body_part(word) or _PLACE_ON_BODY.fullmatch(word)))
            owned[next(owners, "")].append(index)
    main = max(owned, key=lambda owner: (len(owned[owner]), not owner), default="")
    return {owner: own for owner, own in owned.items() if owner and owner != main}


def repeated_sets(names: Sequence[str]) -> Iterator[Subjects]:
    """The ways in which the same names recur under several labels, as in `nose_1`, `nose_2`, or `black_nose`."""
    for label_first in (True, False):
        for cut in (0, 1):
            subjects: Subjects = defaultdict(dict)
            for index, name in enumerate(names):
                breaks = [*_WORD_BREAK.finditer(name)][:: 1 if label_first else -1]
                if len(breaks) > cut:
                    ends = name[: breaks[cut].start()], name[breaks[cut].end() :]
                    subjects[ends[not label_first]][index] = ends[label_first]
            if shared := _sharing_names(subjects):
                yield shared


def within_subjects(groups: dict[str, list[int]], names: Sequence[str]) -> Subjects:
    """Name the keypoints of given groups, without the labels that only tell the groups apart."""
    for subjects in repeated_sets(names):
        stems = {index: stem for own in subjects.values() for index, stem in own.items()}
        named = {name: {index: stems.get(index, names[index]) for index in own} for name, own in groups.items()}
        if _sharing_names(named) and all(len(set(own.values())) == len(own) for own in named.values()):
            return named
    return {name: {index: names[index] for index in own} for name, own in groups.items()}


def common_name(names: Sequence[str]) -> str:
    """What a group of keypoints is called: the word that starts all their names, or else the first name."""
    starts = {_WORD_BREAK.split(name)[0] for name in names}
    return names[0] if len(names) == 1 or len(starts) > 1 else starts.pop() or names[0]


def _sharing_names(subjects: Subjects) -> Subjects:
    """The subjects that have most of their names in common with the one that has the most; none if that is one."""
    most = set(max(subjects.values(), key=len, default={}).values())
    alike = {label: own for label, own in subjects.items() if 2 * len(most & set(own.values())) > len(most)}
    return alike if len(alike) > 1 else {}
