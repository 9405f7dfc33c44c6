import copy
import json
import random
import shutil
from importlib import metadata

import attrs
import numpy as np
import pandas as pd
import pytest

from evidence_core import InputError, evaluate
from evidence_core.brittleness.audit import scopes
from evidence_core.brittleness.audit.report import audit_sentences
from evidence_core.laboratory import Laboratory
from evidence_core.record import make_record, parse_record, software_versions, verify_record
from evidence_core.record.comparing import differences
from evidence_core.record.sealed import seal
from evidence_core.registry import installed

INPUTS = {"control": [1.51846, 1.51844], "recovered": 1.51847, "sigma": 4e-5, "mu": 1.5182}


def case_of(**inputs):
    # With one input to vary, the audit is quick.
    fixed = {name: {"sd": 0} for name in ("control", "sigma", "mu", "tau")}
    inputs = {**INPUTS, "tau": 4e-3, **inputs}
    return {"evaluation": [{"model": "glass.seheult", "inputs": inputs, "uncertainty": fixed}]}


@pytest.fixture(scope="module")
def record():
    return make_record(case_of(), Laboratory(verdict={"sensitive_within": 2}), seed=3, draws=1000)


def resealed(record, change):
    content = copy.deepcopy(dict(record.content))
    change(content)
    return seal(content)


def test_the_record_holds_the_case_versions_seed_and_results(record):
    content = json.loads(record.to_json())
    assert (content["format_version"], content["seed"]) == (2, 3)
    assert content["case"]["content"] == case_of()
    assert content["software"]["numpy"] == np.__version__
    assert content["evaluations"][0]["log10_lr"] == evaluate(case_of())[0].log10_lr
    assert content["evaluations"][0]["audit"]["rule"]["sensitive_within"] == 2
    assert parse_record(record.to_json()) == record
    assert verify_record(record).verified


def combined(content):
    return content["evaluations"][0]["audit"]["combined"]


def test_the_hash_ignores_spacing_but_no_value(record):
    assert parse_record(json.dumps(record.content, sort_keys=True)).intact
    edited = parse_record(record.to_json().replace('"created": "2', '"created": "1'))
    assert "the record was edited" in verify_record(edited).differences[0]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda c: c["evaluations"][0].update(verbal="strong support"), "verbal is recorded as"),
        (lambda c: c["evaluations"][0]["audit"].update(verdict="x"), "audit.verdict is recorded"),
        (lambda c: c["evaluations"][0]["audit"].update(sentences=["x"]), "audit.sentences"),
        (lambda c: combined(c).update(distance_to_flip=0.01), "distance_to_flip is recorded as"),
        (lambda c: combined(c).update(distance_to_band_change=None), "band_change is recorded as"),
        (lambda c: combined(c)["cliffs"].update(band_change=None), "cliffs.band_change is rec"),
        (lambda c: combined(c)["cliffs"]["band_change"].update(distance=90.0), "distance is rec"),
        (lambda c: c["evaluations"][0].pop("notes"), "notes is recorded as nothing"),
        (lambda c: c["evaluations"].clear(), "holds 0 results for 1 evaluations"),
        (lambda c: c["case"]["details"].update(examiner="X"), "[case]: examiner"),
        (
            lambda c: c["case"]["content"]["evaluation"][0].update(model="x"),
            "recorded for glass.seheult",
        ),
    ],
)
def test_an_edit_is_found_though_the_hash_was_made_anew(record, change, cause):
    assert cause in "\n".join(verify_record(resealed(record, change)).differences)


@pytest.mark.parametrize(
    ("key", "agrees", "differs"),
    [("log10_lr", 1e-7, 1e-5), ("audit", 5e-4, 5e-3), ("inputs", 1e-15, 1e-12)],
)
def test_numbers_agree_within_the_stated_tolerance(key, agrees, differs):
    assert not list(differences({key: [2.0]}, {key: [2 * (1 + agrees)]}))
    assert list(differences({key: [2.0]}, {key: [2 * (1 + differs)]}))


def test_a_search_that_takes_another_round_leaves_a_report_verified(monkeypatch):
    case = case_of()
    del case["evaluation"][0]["uncertainty"]["control"]
    record, search = make_record(case, draws=300, jobs=1), scopes.search

    def longer(candidates, trend, rng):
        search(candidates, trend, rng)
        rng.random()

    monkeypatch.setattr(scopes, "search", longer)
    assert verify_record(record, jobs=1).verified


def test_a_search_that_ends_elsewhere_is_named_and_does_not_make_a_report_false(monkeypatch):
    rule = Laboratory(verdict={"sensitive_within": 9, "sensitive_share": 1})
    record, nearest = make_record(case_of(), rule, draws=300, jobs=1), scopes.nearest_cliffs
    assert "times its usual uncertainty" in record.evaluations[0]["audit"]["sentences"][0]

    def farther(*given):
        return {
            change: attrs.evolve(cliff, distance=1.1 * cliff.distance, scores=1.1 * cliff.scores)
            for change, cliff in nearest(*given).items()
        }

    monkeypatch.setattr(scopes, "nearest_cliffs", farther)
    result = verify_record(record, jobs=1)
    assert result.status == "partly checked"
    assert "audit.combined.distance_to_flip, recorded as" in "\n".join(result.unchecked)


def test_a_sentence_that_quotes_an_edited_cliff_is_named():
    def edit(content):
        audit = content["evaluations"][0]["audit"]
        cliff = audit[audit["verdict_scope"]]["cliffs"]["flip"]
        cliff["scores"] = [score / 100 for score in cliff["scores"]]
        audit["sentences"] = audit_sentences(audit)

    rule = Laboratory(verdict={"sensitive_within": 9, "sensitive_share": 1})
    result = verify_record(resealed(make_record(case_of(), rule, draws=300, jobs=1), edit), jobs=1)
    assert result.status == "partly checked"
    assert "audit.sentences[0], recorded as" in "\n".join(result.unchecked)


def test_a_cliff_at_the_edge_of_the_search_need_not_be_found_again():
    found, missed = (
        {"audit": {"combined": {"cliffs": {"flip": cliff}}}} for cliff in ({"distance": 9.5}, None)
    )
    assert not [*differences(found, missed), *differences(missed, found)]


def test_a_table_given_from_python_is_kept_in_the_record():
    frame = pd.DataFrame({"item": ["a", "a", "b"], "ri": [1.51845, 1.51849, np.nan]})
    pointer = {"file": frame, "column": "ri", "where": {"item": "a"}}
    case = case_of(recovered=pointer, control=np.array([1.51846, 1.51844]))
    record = parse_record(make_record(case, draws=1000).to_json())
    assert record.evaluations[0]["log10_lr"] == evaluate(case)[0].log10_lr
    assert verify_record(record).verified


def test_an_object_that_a_record_cannot_hold_is_refused():
    with pytest.raises(InputError, match="save it and give its path"):
        make_record(case_of(background=object()))


def test_a_full_path_into_the_case_folder_survives_a_move(tmp_path):
    folder = tmp_path / "here"
    folder.mkdir()
    (folder / "ri.csv").write_text("ri\n1.51845\n")
    (folder / "case.toml").write_text(
        "[[evaluation]]\nmodel = 'glass.seheult'\n[evaluation.inputs]\ncontrol = 1.51846\n"
        f"recovered = '{folder / 'ri.csv'}'\nsigma = 4e-5\nmu = 1.5182\ntau = 4e-3\n"
        "[evaluation.uncertainty]\nsigma.sd = 0\nmu.sd = 0\ntau.sd = 0\ncontrol.sd = 0\n"
    )
    record = make_record(folder / "case.toml", draws=1000)
    there = shutil.move(folder, tmp_path / "there")
    assert verify_record(record, there).verified
    unhashed = resealed(record, lambda content: content["files"].clear())
    assert "has no hash" in verify_record(unhashed, there).differences[-1]
    (there / "case.toml").write_text("# changed")
    assert "case.toml has changed" in verify_record(record, there).differences[0]
    (there / "case.toml").unlink()
    result = verify_record(record, there)
    assert result.verified
    assert "case.toml is absent" in result.notes[0]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format_version": 2', '"format_version": 3', "format_version 3"),
        ('"seed": 3', '"seed": NaN', "not strict JSON"),
        ('"seed": 3', '"seed": 4, "seed": 3', "occurs twice"),
        ('"seed": 3', '"seed": "3"', r"Expected `int`, got `str` - at `\$.seed`"),
        ("{", "[" * 100_000, "not strict JSON"),
    ],
    ids=["version", "nan", "repeat", "kind", "deep"],
)
def test_a_malformed_record_is_refused(record, old, new, message):
    with pytest.raises(InputError, match=message):
        parse_record(record.to_json().replace(old, new, 1))


def test_random_damage_gives_only_a_refusal_or_a_difference(record):
    draw = random.Random(0)
    for _ in range(40):
        content = place = copy.deepcopy(dict(record.content))
        while True:
            key = draw.choice(list(place) if isinstance(place, dict) else range(len(place)))
            if not (isinstance(place[key], dict | list) and place[key]) or draw.random() < 0.25:
                break
            place = place[key]
        place[key] = draw.choice([[None], {"a": 1}, "x\0", -1, 10**400, -1e308])
        try:
            result = verify_record(parse_record(json.dumps(content)))
        except InputError:
            continue
        assert not result.verified


def test_each_recorded_version_is_the_installed_one():
    versions = software_versions([])
    packages = versions.keys() - {"python", "system"}
    assert {"evidence-core", "numpy"} <= packages
    assert all(versions[name] == metadata.version(name) for name in packages)


def test_evaluations_keep_their_order_though_the_smaller_audit_is_made_first():
    models = [installed().model(name) for name in ("glass.walsh", "glass.seheult")]
    cases = [[{"model": model.name, "inputs": model.example}] for model in models]
    calls, options = [], {"draws": 100, "jobs": 1}
    both = make_record(
        {"evaluation": cases[0] + cases[1]},
        meanwhile=lambda given: calls.append(len(given)),
        **options,
    )
    alone = [make_record({"evaluation": case}, **options).evaluations[0] for case in cases]
    assert (both.evaluations, calls) == (alone, [2])
