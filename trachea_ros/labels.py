"""The values in a mask, and their names."""

TC, CC = 1, 2
UNKNOWN = 100
"""Tn is CC + n. The k-th ring whose level is unknown is UNKNOWN + k."""


def name_of(label: int) -> str:
    if label > UNKNOWN:
        return f"R{label - UNKNOWN}"
    return {TC: "TC", CC: "CC"}.get(label, f"T{label - CC}")


def gap_name(cranial: int) -> str:
    """The gap that follows a numbered cartilage, such as `T2-T3`."""
    return f"{name_of(cranial)}-{name_of(cranial + 1)}"


GAPS = {gap_name(label): label for label in range(TC, CC + 12)}
"""Each gap's name, and the label on its cranial side."""
