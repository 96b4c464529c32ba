"""What the metadata says of an animal, in the forms that NWB asks for."""

import re
from collections.abc import Mapping

from pose_pipeline.core.errors import UserError

_SPECIES = {
    "mouse": "Mus musculus",
    "rat": "Rattus norvegicus",
    "human": "Homo sapiens",
    "fly": "Drosophila melanogaster",
    "zebrafish": "Danio rerio",
}
_SEXES = {
    "m": "M",
    "male": "M",
    "♂": "M",
    "f": "F",
    "female": "F",
    "♀": "F",
    "u": "U",
    "unknown": "U",
    "o": "O",
    "other": "O",
}
_UNITS = {"D": "d|days?", "W": "w|wks?|weeks?", "M": "mo|months?", "Y": "y|yrs?|years?"}
_DURATION = re.compile(r"P(?=\d|T\d)(\d+(\.\d+)?[YMWD])*(T(\d+(\.\d+)?[HMS])+)?")
_UNKNOWN_AGE = "P0D/"
"""NWB writes a range of ages with a slash, and this one leaves it open."""


def subject_fields(cells: Mapping[str, str]) -> dict[str, str]:
    """The fields of an NWB `Subject`, from an animal's cells of the metadata by column."""
    fields = {name: cells[name] for name in ("species", "genotype", "strain") if name in cells}
    if "species" in fields:
        fields["species"] = _SPECIES.get(fields["species"].lower(), fields["species"])
    if (sex := cells.get("sex", "U")).lower() not in _SEXES:
        raise UserError(f"the metadata gives the sex as {sex!r}; NWB takes M, F, U for unknown or O for other")
    return fields | {"sex": _SEXES[sex.lower()], "age": _age(cells)}


def _age(cells: Mapping[str, str]) -> str:
    """From `P90D`, `12 weeks`, or `12` in a column such as `age_weeks`."""
    column = next((name for name in cells if re.match(r"age($|[\W_])", name)), None)
    if column is None:
        return _UNKNOWN_AGE
    if _DURATION.fullmatch(typed := cells[column].upper()) and not typed[1:].isdigit():
        return typed
    if postnatal := re.fullmatch(r"P(?:ND)?\s*(\d+)", typed):
        return f"P{postnatal[1]}D"
    for letter, unit in _UNITS.items():
        for text in (typed, f"{typed} {re.sub(r'[^a-z]', '', column[3:].removeprefix('_in'))}"):
            if found := re.fullmatch(rf"(\d+(?:[.,]\d+)?)\s*(?:{unit})", text, re.IGNORECASE):
                return f"P{found[1].replace(',', '.')}{letter}"
    raise UserError(f"the metadata gives the age as {cells[column]!r}; add its unit, as in `12 weeks` or `P84D`")
