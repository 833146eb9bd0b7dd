"""The values in a mask, and their names."""

import re

TC, CC = 1, 2
UNKNOWN = 100
"""Tn is CC + n. The k-th ring whose level is unknown is UNKNOWN + k."""


def name_of(label: int) -> str:
    if label > UNKNOWN:
        return f"R{label - UNKNOWN}"
    return {TC: "TC", CC: "CC"}.get(label, f"T{label - CC}")


def label_of(name: str) -> int:
    """What an annotator's name stands for. A ring without a number is UNKNOWN."""
    plain = re.sub(r"[\s_-]|cartilage|tracheal?", "", name.lower())
    if found := re.fullmatch(r"t([1-9]\d?)", plain):
        return min(CC + int(found[1]), UNKNOWN)
    if re.fullmatch(r"cr|ring|r\d+", plain):
        return UNKNOWN
    if label := {"tc": TC, "thyroid": TC, "cc": CC, "cricoid": CC}.get(plain):
        return label
    raise ValueError(f"{name!r} is not TC, CC, T1, T2, ... or CR")


def gap_name(cranial: int) -> str:
    """The gap that follows a numbered cartilage, such as `T2-T3`."""
    return f"{name_of(cranial)}-{name_of(cranial + 1)}"


GAPS = {gap_name(label): label for label in range(TC, CC + 12)}
"""Each gap's name, and the label on its cranial side."""
