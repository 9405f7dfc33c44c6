"""What the ions of a fire-debris spectrum stand for."""

from collections.abc import Iterable

# Oxygen, argon and carbon dioxide from air, and the eluent carbon disulphide.
BACKGROUND_IONS = frozenset({32, 40, 44, 76})

# After the table of major ions in ASTM E1618, up to m/z 160. An ion that the standard lists for two
# classes stands here under one.
ION_CLASSES = {
    "alkanes": (43, 57, 71, 85, 99),
    "cycloalkanes and alkenes": (55, 69, 82, 83),
    "alkylbenzenes": (91, 92, 105, 106, 119, 120, 134),
    "indanes": (117, 118, 131, 132),
    "naphthalenes": (128, 142, 156),
    "styrenes": (104, 146),
    "biphenyls": (154,),
    "terpenes": (93, 136),
    "ketones": (58, 72, 86),
    "alcohols": (31, 45),
}
# The five extracted-ion profiles by which the standard tells its classes of liquid apart.
PROFILE_CLASSES = tuple(ION_CLASSES)[:5]


def compound_class(ion: int) -> str:
    """The class of compound that an ion chiefly stands for."""
    return next((name for name, ions in ION_CLASSES.items() if ion in ions), "other ions")


def without_background(ions: Iterable[int]) -> tuple[int, ...]:
    """The ions that come from the sample, in ascending order."""
    return tuple(sorted(set(ions) - BACKGROUND_IONS))
