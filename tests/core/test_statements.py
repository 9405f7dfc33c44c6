import math
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import evidence_core as ec
from evidence_core import Band, InputError, Opinion, Scale
from evidence_core.files import confined_to
from evidence_core.scales import packaged_scales
from evidence_core.scales.statements import lr_statement, opinion_statement, stated_ratio

SCALES = {scale.name: scale for scale in packaged_scales()}
SCALES["odd"] = Scale("odd", "odd scale", "", [Band(1, "a"), Band(1.25, "b"), Band(127, "c")])


@pytest.mark.parametrize(
    ("scale", "lr", "stated", "label"),
    [
        ("enfsi", 178.9, "about 170", "moderately strong support"),
        ("enfsi", 1 / 178.9, "about 170", "moderately strong support"),
        ("enfsi", 70, "about 70", "moderate support"),
        ("enfsi", 99.999, "about 99", "moderate support"),
        ("enfsi", 100, "about 100", "moderate support"),
        ("enfsi", 100.001, "just over 100", "moderately strong support"),
        ("enfsi", 2, "about 2", "no support"),
        ("enfsi", 1.04, "just over 1", "no support"),
        ("enfsi", 1e9, "about 1,000,000,000", "extremely strong support"),
        ("enfsi", 1.01e9, "more than a billion", "extremely strong support"),
        ("afsp", 1.5, "about 1.5", "weak support"),
        ("afsp", 1, "about 1", "no support"),
        ("nfc", 6, "about 6", "speak to some extent for (+1)"),
        ("nfc", 5.999, "about 5.9", "speak neither for nor against (0)"),
        ("nfi", 5432, "about 5,400", "much more probable"),
        ("odd", 129, "just over 127", "c"),
    ],
)
def test_figure_and_words(scale, lr, stated, label):
    assert stated_ratio(math.log10(lr), SCALES[scale]) == stated
    assert SCALES[scale].label(math.log10(lr)) == label


def assert_consistent(log10_lr, scale):
    stated = stated_ratio(log10_lr, scale)
    figure = float(re.sub(r"[^\d.]", "", stated) or 1e9)
    as_read = math.log10(figure) + (0 if stated.startswith("about") else 1e-9)
    assert scale.band_index(as_read) == scale.band_index(log10_lr)
    assert math.log10(figure) <= abs(log10_lr) + 1e-11


@pytest.mark.parametrize("scale", SCALES.values(), ids=SCALES)
def test_figure_and_words_share_a_band_at_every_edge(scale):
    for edge in [0, *scale.log10_edges]:
        for step in (0, 1e-16, 1e-15, 1e-13, 2e-12, 1e-9, 1e-4, 0.02, 0.04):
            for log10_lr in (edge + step, edge - step, -edge + step, -edge - step):
                assert_consistent(log10_lr, scale)


@given(st.floats(-12, 12) | st.floats(-30000, 30000), st.sampled_from(list(SCALES.values())))
def test_figure_and_words_share_a_band_anywhere(log10_lr, scale):
    assert_consistent(log10_lr, scale)
    assert not re.search("inf|zero|certain|nan", lr_statement(log10_lr, scale, "P", "D"))


def test_below_one_the_propositions_swap():
    assert lr_statement(-1.5, SCALES["enfsi"], "P holds", "D holds", bounded=True) == (
        "The findings are about 31 times more probable if D holds than if P holds. On the ENFSI "
        "scale, the findings give moderate support for the defence proposition over the "
        "prosecution proposition. The figure is held at a bound: the validation data can justify "
        "no stronger one."
    )
    assert "barely more probable if P than if D" in lr_statement(1e-8, SCALES["enfsi"], "P", "D")
    assert "neither proposition" in lr_statement(0.2, SCALES["enfsi"], "P", "D")


def test_an_opinion_never_reads_as_certain():
    statement = opinion_statement(Opinion.from_beta(1e7, 1), "P holds")
    assert "belief over 0.999, disbelief under 0.001" in statement
    assert "not the probability that P holds" in statement


@pytest.mark.parametrize("starts", [[], [2, 10], [1, 10, 10], [1, 1e10]])
def test_a_scale_needs_rising_bands_from_one(starts):
    with pytest.raises(InputError, match="band"):
        Scale("bad", "bad", "", [Band(start, "words") for start in starts])


def test_the_packaged_scales_load_where_only_the_users_folders_may_be_read(tmp_path):
    with confined_to(tmp_path):
        assert "enfsi" in [scale.name for scale in packaged_scales()]


def test_a_plot_labels_the_edges_of_a_laboratorys_scale_in_full():
    model = ec.models()["glass.seheult"]
    laboratory = ec.Laboratory(scale="odd", scales=(SCALES["odd"],))
    (axes,) = ec.evaluate_inputs(model, model.example, laboratory=laboratory).plot().axes
    assert "1.25" in [label.get_text().strip() for label in axes.get_xticklabels()]
