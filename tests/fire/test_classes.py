import json

import attrs
import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB

import evidence_core as ec
from evidence_core import InputError, MultinomialOpinion
from evidence_core.document import Figure, Paragraph, Table
from evidence_fire_debris import load_ensemble, predict
from evidence_fire_debris.classes.findings import class_columns, class_details, less_comparisons
from evidence_fire_debris.classes.section import class_blocks, confusion_blocks
from evidence_fire_debris.classes.trained import ClassEnsemble
from evidence_fire_debris.classes.training import class_ions, train_classes
from evidence_fire_debris.ensemble.opinions import fit_opinions
from evidence_fire_debris.instruments.spectrum import run_spectra
from evidence_fire_debris.learners import Classifier, Forest, Lda, Svm
from evidence_fire_debris.simulation.debris import simulate_spectra
from evidence_fire_debris.simulation.libraries import demonstration_library
from evidence_fire_debris.spectra.pretreatment import ASTM_IONS
from evidence_fire_debris.spectra.reading import read_spectra
from evidence_fire_debris.spectra.reference import reference_from
from evidence_fire_debris.spectra.tables import Spectra
from evidence_fire_debris.spectra.unmixing import learn_components


def trained(spectra, learner=None, ions=None):
    ions = ions or class_ions(spectra, ASTM_IONS, ())
    return train_classes(spectra, ions, learner or Lda(), members=10, jobs=1)


def relabelled(spectra, **columns):
    return attrs.evolve(spectra, columns={**spectra.columns, **columns})


def given(classes, spectra, training, supported=True):
    reference = reference_from(training, training.ions)
    rows = np.broadcast_to(supported, len(spectra))
    return class_columns(classes, spectra, rows, rows, reference)


def words(blocks):
    return " ".join(block.text for block in blocks if isinstance(block, Paragraph))


@pytest.fixture(scope="module")
def classes(training_spectra):
    return trained(training_spectra)


@pytest.mark.parametrize("learner", [Lda(), Forest(trees=10), Svm(), Classifier(GaussianNB())])
def test_every_learner_classes_strong_samples_of_unseen_liquids(
    learner, training_spectra, validation_spectra
):
    ensemble = trained(training_spectra, learner)
    strong = validation_spectra.take(validation_spectra.il_ratio > 1)
    found = given(ensemble, strong, training_spectra)["liquid_class"]
    truth = np.array(strong.column("class"))
    assert np.mean([(found[truth == name] == name).mean() for name in set(truth)]) > 0.7
    if not isinstance(learner, Classifier):
        header, arrays = ensemble.to_parts()
        restored = ClassEnsemble.from_parts(json.loads(json.dumps(header)), arrays)
        np.testing.assert_array_equal(restored.votes(strong), ensemble.votes(strong))


def test_two_classes_give_the_opinion_of_the_beta_fit():
    rng = np.random.default_rng(0)
    votes = rng.binomial(500, rng.beta(*10 ** rng.uniform(-1, 2, (2, 200, 1)), (200, 100))) / 500
    ours = MultinomialOpinion.from_votes(np.stack([votes, 1 - votes], axis=-1))
    assert ours.belief[:, 0] == pytest.approx(fit_opinions(votes).belief, abs=1e-6)
    assert ours.uncertainty == pytest.approx(fit_opinions(votes).uncertainty, abs=1e-6)


def meaningless_classes(seed):
    """Only a member that saw one of these liquids can know its class."""
    rng = np.random.default_rng(seed)
    liquid = np.append(np.arange(30).repeat(10), 0)
    intensities = rng.random((30, 33))[liquid] * rng.lognormal(0, 0.02, (301, 33))
    columns = {"class": tuple(f"c{n % 2}" for n in liquid), "liquid": tuple(map(str, liquid))}
    return Spectra(ASTM_IONS, intensities, ("",) * 301, "t", np.arange(301) < 300, None, columns)


def test_the_confusion_table_never_tests_a_liquid_on_members_that_saw_it():
    *_, named = tried = [trained(meaningless_classes(seed)) for seed in range(10)]
    pooled = np.sum([each.design.confusion for each in tried], axis=0)
    assert pooled.sum() == 3000 and np.trace(pooled) / 3000 == pytest.approx(0.5, abs=0.08)
    unnamed = trained(relabelled(meaningless_classes(0), liquid=("",) * 301))
    assert np.trace(unnamed.design.confusion) > 290
    assert "too good" in words(confusion_blocks(unnamed.description()))
    assert "too good" not in words(confusion_blocks(named.description()))


def test_a_class_of_one_liquid_is_not_tested_and_a_rare_one_is_not_learned(training_spectra):
    kinds, liquids = (np.array(training_spectra.column(x), object) for x in ("class", "liquid"))
    liquids[kinds == "aromatic"] = "the only one"
    kinds[np.flatnonzero(kinds == "gasoline")[:3]] = "rare"
    spectra = relabelled(training_spectra, **{"class": tuple(kinds), "liquid": tuple(liquids)})
    design = trained(spectra).description()
    assert design["names"][0] == "aromatic" and not any(design["confusion"][0])
    text = words(confusion_blocks(design))
    assert "test these classes: aromatic." in text and "never lead: rare." in text


def test_no_class_is_given_without_support(classes, training_spectra):
    spectra = training_spectra.take(training_spectra.il_ratio > 3).take([0, 1])
    columns = given(classes, spectra, training_spectra, [False, True])
    assert columns["liquid_class"].tolist() == ["", spectra.column("class")[1]]
    assert np.isnan(columns["class_uncertainty"]).tolist() == [True, False]
    reference = reference_from(training_spectra, training_spectra.ions)
    blocks = class_blocks(class_details(classes, spectra.take([0]), False, reference))
    assert "No opinion on the class" in words(blocks)
    assert not any(isinstance(block, Figure | Table) for block in blocks)


def test_the_section_shows_the_opinion_the_nearest_liquid_and_the_errors(classes, training_spectra):
    sample = training_spectra.take([training_spectra.il_ratio.argmax()])
    reference = reference_from(training_spectra, training_spectra.ions)
    details = class_details(classes, sample, True, reference)
    assert details["nearest"]["liquid"] == sample.column("liquid")[0]
    for profile in details["nearest"]["profiles"]:
        assert profile["reference"] == pytest.approx(profile["sample"], abs=0.002)
    blocks = class_blocks(json.loads(json.dumps(details, allow_nan=False)))
    assert "is not an identification" in words(blocks) and "undecided" not in words(blocks)
    assert [type(b) for b in blocks if isinstance(b, Figure | Table)] == [Figure, Table]


def test_no_class_is_named_alone_against_the_nearest_liquid(classes, training_spectra):
    sample = training_spectra.take([training_spectra.il_ratio.argmax()])
    (own,) = sample.column("class")
    other = next(name for name in classes.design.names if name != own)

    def nearest_called(name):
        kinds = tuple(name if kind == own else kind for kind in training_spectra.column("class"))
        return relabelled(training_spectra, **{"class": kinds})

    for name in (own, "unclassified", other):
        columns = given(classes, sample, nearest_called(name))
        assert columns["liquid_class"][0] == own
        assert (f"of the class {other}" in columns["class_doubts"][0]) == (name == other)
    reference = reference_from(nearest_called(other), training_spectra.ions)
    text = words(class_blocks(class_details(classes, sample, True, reference)))
    assert f"undecided between “{own}” and “{other}”" in text and "most like" not in text


def test_a_comparison_keeps_its_substrate_from_deciding(classes, default_ensemble):
    library = demonstration_library("liquids")
    liquid, tarry = (
        library.spectra[library.classes.index(name)]
        for name in ("gasoline", "petroleum distillate")
    )
    sample, comparison = (
        pd.DataFrame([x], columns=[f"mz{ion}" for ion in library.ions])
        for x in (liquid + 2 * tarry, tarry)
    )
    ensemble = attrs.evolve(default_ensemble, classes=classes)
    assert predict(ensemble, sample, allow_outliers=True)["liquid_class"][0] != "gasoline"
    assert predict(ensemble, sample, comparison=comparison)["liquid_class"][0] == "gasoline"
    inputs = {"ensemble": ensemble, "sample": sample, "comparison": comparison}
    details = ec.evaluate_inputs("fire.opinion", inputs).to_dict()["details"]
    assert details["classes"]["liquid_class"] == "gasoline"


def test_the_scale_of_a_spectrum_does_not_matter(classes, validation_spectra):
    scaled = attrs.evolve(validation_spectra, intensities=1e7 * validation_spectra.intensities)
    np.testing.assert_allclose(classes.votes(scaled), classes.votes(validation_spectra), atol=1e-8)


@pytest.mark.parametrize(
    ("rename", "cause"),
    [
        (lambda row, kind: "", "the table has none"),
        (lambda row, kind: "gasoline", r"has gasoline \(300\)"),
        (lambda row, kind: f"c{row % 25}", "2 to 20 classes"),
        (lambda row, kind: kind.upper() if row % 2 else kind, "differ only in capitals"),
    ],
)
def test_classes_that_cannot_be_learned_are_refused(training_spectra, rename, cause):
    kinds = tuple(rename(*cell) for cell in enumerate(training_spectra.column("class")))
    with pytest.raises(InputError, match=cause):
        trained(relabelled(training_spectra, **{"class": kinds}))


@pytest.mark.parametrize(
    "change",
    [{"names": ["a", "b"]}, {"ions": [43]}, {"folds": 4}, {"learner": "rf"}, {"confusion": [[-1]]}],
)
def test_parts_that_do_not_fit_together_are_refused(classes, change):
    header, arrays = classes.to_parts()
    with pytest.raises(ValueError, match=r"damaged|Expected"):
        ClassEnsemble.from_parts(header | change, arrays)


def test_from_the_command_to_a_report(evidence, fire_files, lda_ensemble, tmp_path):
    out, table = tmp_path / "classes.npz", fire_files / "validation.csv"
    options = "--learner", "lda", "--members", 30, "--calibrate-on", "familiar", "--out", out
    printed = evidence(
        "fire", "train", fire_files / "training.csv", "--validation", table, "--classes", *options
    )
    assert "Cross-validated confusion" in printed.out

    answers, without = predict(out, table), predict(lda_ensemble, table)
    np.testing.assert_array_equal(answers["log10_lr"], without["log10_lr"])
    named = answers["liquid_class"] != ""
    supported, absent = (side * answers["log10_lr"] >= np.log10(2) for side in (1, -1))
    assert supported.sum() > 50 and absent.sum() > 50 and "liquid_class" not in without
    assert named[supported].all() and not named[absent].any()
    assert (named & ~supported).any()
    assert (answers["class_doubts"].str.contains("only if one is") == (named & ~supported)).all()
    flat = (
        pd.read_csv(table)
        .head(1)
        .assign(**dict.fromkeys(pd.read_csv(table).filter(regex=r"\d").columns, 1.0))
    )
    assert predict(out, flat)["liquid_class"][0] == ""
    assert (named == answers["class_uncertainty"].notna()).all()

    best = answers.loc[answers["class_belief"][supported].idxmax()]
    sample = {"file": str(table), "where": {"sample": best["sample"]}}
    case = {
        "evaluation": [
            {"model": "fire.opinion", "inputs": {"ensemble": str(out), "sample": sample}}
        ]
    }
    (result,) = ec.evaluate(case)
    recorded = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert recorded["details"]["classes"]["liquid_class"] == best["liquid_class"]
    assert best["liquid_class"] in words(ec.installed().model("fire.opinion").section(recorded))
    assert load_ensemble(out).classes.design.by_liquid


def test_the_measured_gasoline_is_classed_as_gasoline(shared):
    folder = shared / "data/fire"
    libraries = {"liquids": folder / "liquids.csv", "substrates": folder / "substrates.csv"}
    gasoline = read_spectra(folder / "measured_tis.csv").take([0])
    for library in ({}, libraries):
        training = simulate_spectra(3000, part="training", **library)
        ensemble = trained(training, Forest())
        assert given(ensemble, gasoline, training)["liquid_class"][0].startswith("gasoline")
        components = learn_components(reference_from(training, training.ions))
        runs = [folder / f"exhibits/{name}.cdf" for name in ("comparison", "strong", "weak")]
        comparison, *exhibits = run_spectra(runs)
        for debris in exhibits:
            left = less_comparisons(debris, comparison, components)
            columns = given(ensemble, left, training)
            assert "gasoline" in columns["liquid_class"][0] + columns["class_doubts"][0]
