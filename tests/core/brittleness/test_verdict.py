import pytest

from evidence_core.brittleness.verdict import Stability, VerdictRule
from evidence_core.errors import InputError


@pytest.mark.parametrize(
    ("distances", "verdict"),
    [
        ({"flip": 1.0, "weaker_share": 0.9}, ("brittle", "flip")),
        ({"flip": 3.4, "flip_share": 0.16}, ("brittle", "flip_share")),
        ({"flip": 2.0}, ("sensitive", "flip")),
        ({"flip": 3.0, "flip_share": 0.025}, ("sensitive", "flip_share")),
        ({"weaker_share": 0.25}, ("sensitive", "weaker_share")),
        ({"withholding": 0.5}, ("sensitive", "withholding")),
        ({"withheld_share": 0.2}, ("sensitive", "withheld_share")),
        ({"flip": 2.1, "fold_change": 0.1, "withholding": 1.1}, ("robust", None)),
        ({"flip_share": 0.024, "weaker_share": 0.24, "withheld_share": 0.15}, ("robust", None)),
    ],
)
def test_the_default_rule(distances, verdict):
    assert VerdictRule().judge(Stability(**distances)) == verdict


@pytest.mark.parametrize(
    ("keys", "found", "verdict"),
    [
        ({"brittle_within": 2.5}, {"flip": 2.4}, "brittle"),
        ({"sensitive_within": 3}, {"flip": 2.9}, "sensitive"),
        ({"fold_change_within": 1}, {"fold_change": 0.9}, "sensitive"),
        ({"withheld_within": 2}, {"withholding": 1.9}, "sensitive"),
        ({"brittle_within": 0.5}, {"flip": 0.6, "flip_share": 0.27}, "sensitive"),
        ({"brittle_share": 0.05}, {"flip_share": 0.06}, "brittle"),
    ],
)
def test_a_laboratorys_keys_keep_their_meaning(keys, found, verdict):
    assert VerdictRule(**keys).judge(Stability(**found))[0] == verdict
    assert VerdictRule().judge(Stability(**found))[0] != verdict


@pytest.mark.parametrize(
    "setting",
    [
        {"brittle_within": 4, "sensitive_within": 3},
        {"brittle_share": 16},
        {"sensitive_within": 11},
        {"fold_change": 1},
        {"fold_change_within": float("nan")},
        {"withheld_within": "1"},
        {"brittle_within": True},
    ],
)
def test_a_senseless_rule_is_refused_by_name(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        VerdictRule(**setting)
