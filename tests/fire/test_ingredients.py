import pytest

from evidence_core import InputError
from evidence_core.document import blocks_from
from evidence_fire_debris import Settings, predict, read_spectra, simulate, train
from evidence_fire_debris.ensemble.prediction import prediction_summary
from evidence_fire_debris.spectra.ingredients import sources_of
from evidence_fire_debris.spectra.reading import Labels

SETTINGS = Settings(learner="lda", members=5, calibrate_on="familiar")


@pytest.fixture(scope="module")
def debris():
    return simulate(300)


def learnt(table):
    ensemble = train(table, table, SETTINGS)
    return ensemble.outliers.limits, ensemble.notes, ensemble.validation["rates"]


@pytest.mark.parametrize(
    "change",
    [
        lambda t: t.assign(liquid=t.liquid.replace("", "NA")),
        lambda t: t.assign(liquid=t.liquid.replace("", "no liquid")),
        lambda t: t.assign(substrates=t.substrates + "; none", source="n/a"),
        lambda t: t.assign(il_ratio=t.il_ratio.astype(str).replace("0.0", "-")),
        lambda t: t.assign(part=t.part.str.title()),
        lambda t: t.assign(**{"X1": range(300), "...1": range(300)}),
        lambda t: t.assign(mz18=500.0, mz28=900.0, mz207=30.0),
    ],
)
def test_placeholders_row_numbers_and_air_change_nothing(debris, change):
    assert learnt(change(debris)) == learnt(debris)


def test_an_ion_outside_the_usual_range_is_kept_if_the_members_use_it(debris):
    settings = Settings(learner="lda", members=5, ions=[57, 91, 170])
    ensemble = train(debris.assign(mz170=debris.mz85, mz207=9.0), settings=settings)
    assert ensemble.outliers.reference.ions[-2:] == (160, 170)


def test_a_source_column_is_found_in_any_letter_case(debris):
    spectra = read_spectra(debris.assign(Source=["a", "b", "c"] * 100), labels=Labels())
    assert sources_of(spectra).tolist() == [0, 1, 2] * 100


def test_a_source_in_both_tables_is_reported_by_train_and_predict(debris):
    table = debris.drop(columns=["liquid", "substrates", "part"]).assign(source=[*range(30)] * 10)
    ensemble = train(table[:200], table[200:], SETTINGS)
    (note,) = ensemble.notes
    assert "saw 30 of the 30" in note and "too strong" in note
    printed = blocks_from(
        "evidence_fire_debris/prediction.jinja",
        **prediction_summary(ensemble, predict(ensemble, table[:2])),
    )
    assert note in [getattr(block, "text", "") for block in printed]


def test_copies_of_validation_rows_do_not_widen_the_bounds(training_spectra, validation_spectra):
    once = train(training_spectra, validation_spectra, SETTINGS)
    thrice = train(training_spectra, validation_spectra.take([*range(300)] * 3), SETTINGS)
    assert thrice.calibration.calibrator.bounds == once.calibration.calibrator.bounds
    assert thrice.notes == ("Validation spectra left out for repeating an earlier row: 600.",)


def test_only_training_rows_have_a_limit_on_their_ingredients(training_spectra):
    table = simulate(200, part="validation", seed=2)
    table.loc[7, "substrates"] += "".join(f";part {number}" for number in range(40))
    assert train(training_spectra, table, Settings(learner="lda", members=5)).calibration
    with pytest.raises(InputError, match=rf"sample '{table['sample'][7]}' names 4\d ingredients"):
        train(table, settings=SETTINGS)


def test_a_material_is_one_however_it_is_typed(debris):
    shouted = debris.assign(
        liquid=debris.liquid.str.upper(), substrates=debris.substrates.str.upper()
    )
    mixed = debris.mask(debris.index.to_series() % 2 == 0, shouted, axis=0)
    assert learnt(mixed)[:2] == learnt(debris)[:2]
    tables = [read_spectra(table, labels=Labels()) for table in (debris, shouted)]
    assert len(set(sources_of(*tables))) == len(set(sources_of(tables[0])))
    (note,) = train(debris[:200], shouted[200:].drop(columns="part"), SETTINGS).notes
    assert "too strong" in note
