"""The case file stays the only truth."""

import os
import re
import stat
import tomllib

import pytest

import evidence_core as ec

INPUTS = "control = [1.51846, 1.51844], recovered = 1.51845, sigma = 4e-5, mu = 1.5182, tau = 4e-3"
HALF = ("keys-low-high", "3e-3", "")
LAYOUTS = {
    "tables": "[[evaluation]]\nmodel = 'glass.seheult'\n[evaluation.inputs]\n"
    + re.sub(r", (?=[a-z])", "\n", INPUTS),
    "inline inputs": f"[[evaluation]]\nmodel = 'glass.seheult'\ninputs = {{ {INPUTS} }}\n",
    "one table": f"[evaluation]\nmodel = 'glass.seheult'\ninputs = {{ {INPUTS} }}\n",
    "all inline": f"evaluation = [{{ model = 'glass.seheult', inputs = {{ {INPUTS} }} }}]\n",
    "dotted": "[[evaluation]]\nmodel = 'glass.seheult'\ninputs."
    + re.sub(r", (?=[a-z])", "\ninputs.", INPUTS),
}


def at(*rest, evaluation=0):
    return ("evaluation", evaluation, *rest)


def shown_lrs(answer):
    return [float(text) for text in re.findall(r'data-log10-lr="(.*?)"', answer.text)]


def lrs(folder):
    return [each.log10_lr for each in ec.evaluate(folder / "case.toml")]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_page_and_the_command_agree_in_any_layout(client, folder, evidence, layout):
    (folder / "case.toml").write_text(LAYOUTS[layout])
    (before,), text = lrs(folder), 'A "quoted" \\ line\nand # another'
    changes = {
        at("inputs", "recovered"): ("numbers", "1,51851\n1,51853"),
        at("inputs", "lowest_lr"): ("number", "0.01"),
        at("sources", "sigma"): ("text", text),
        at("uncertainty", "tau"): ("keys-low-high", "3e-3", "5e-3"),
        at("title"): ("text", "Jacket"),
        ("case", "items"): ("lines", "K1\nQ1"),
    }
    (shown,) = shown_lrs(client.draft("case/result", changes))
    assert lrs(folder) == [before] != [shown]
    assert client.draft("case/save", changes).json
    (result,) = evidence("evaluate", folder / "case.toml", "--json").json["evaluations"]
    assert (result["log10_lr"], result["inputs"]["sigma"]["source"]) == (shown, text)
    assert client.press("case/copy").json
    assert lrs(folder) == [shown, shown]


def test_a_save_changes_one_line_and_keeps_line_ends_and_permissions(client, folder):
    path = folder / "case.toml"
    before = path.read_text().replace("sigma = 4e-05", "sigma = 4e-05  # validated")
    path.write_bytes(before.replace("\n", "\r\n").encode())
    path.chmod(0o600)
    mode = stat.S_IMODE(path.stat().st_mode)
    assert client.draft("case/save", {at("inputs", "sigma"): ("number", "5e-5")}).json
    expected = before.replace("sigma = 4e-05", "sigma = 5e-05").replace("\n", "\r\n")
    assert (path.read_bytes().decode(), stat.S_IMODE(path.stat().st_mode)) == (expected, mode)


def test_comments_in_a_replaced_or_removed_value_are_kept(client, folder):
    path = folder / "case.toml"
    path.write_text(
        "[[evaluation]]\nmodel = 'glass.seheult'\ntitle = 'No # comment'\n[evaluation.inputs]\n"
        "control = [\n  1.5185,  # chipped\n  1.5186,\n]\nmu = 1.5182  # from the survey\n"
    )
    changes = {
        at("inputs", "control"): ("numbers", "1.5"),
        at("inputs", "mu"): None,
        at("title"): None,
    }
    assert client.draft("case/save", changes).json
    assert re.findall("# Before a change: (.*)", path.read_text()) == [
        "1.5185,  # chipped",
        "mu = 1.5182  # from the survey",
    ]
    assert tomllib.loads(path.read_text())["evaluation"][0]["inputs"] == {"control": 1.5}


def test_the_last_dotted_key_of_a_table_can_be_removed(client, folder):
    (folder / "case.toml").write_text(LAYOUTS["dotted"] + "\nsources.tau = 'ours'\n")
    assert client.draft("case/save", {at("sources", "tau"): None}).json
    assert (folder / "case.toml").read_text() == LAYOUTS["dotted"] + "\n"


def test_a_file_that_changed_meanwhile_is_neither_overwritten_nor_evaluated(client, folder):
    path, revision = folder / "case.toml", client.revision()
    path.write_text(edited := path.read_text().replace("tau = 0.004", "tau = 0.005"))
    stale = {"revision": revision, "text": "[[evaluation]]"}
    answers = [client.ask(f"case/{page}", stale, case="case.toml") for page in ("save", "result")]
    answers += [
        client.press(f"case/{page}", form={"revision": revision})
        for page in ("copy", "defence", "remove", "report", "curves")
    ]
    assert {answer.status for answer in answers} == {409}
    assert path.read_text() == edited


def test_a_change_during_the_save_itself_is_not_overwritten(folder):
    from evidence_workbench.case_files import CaseFile, ChangedOnDisk

    path = folder / "case.toml"
    with pytest.raises(ChangedOnDisk):
        CaseFile.read(path).save(lambda _: path.write_text("[[evaluation]]  # an editor's"))
    assert path.read_text() == "[[evaluation]]  # an editor's"


def test_typed_values_are_carried_only_to_the_evaluation_that_they_were_typed_for(client, folder):
    first = LAYOUTS["tables"] + "\n"
    second = first.replace("1.51845", "1.5221")

    def fits(text):
        (folder / "case.toml").write_text(text)
        before = {"revision": "", "text": first + second}
        return "data-fits" in client.ask("case/changes", before, case="case.toml").text

    assert fits((first + second).replace("4e-3", "5e-3"))
    assert not fits(second + first)
    assert not fits(second + second.replace("1.5221", "1.53"))
    assert not fits(first)
    assert not fits(first + second.replace("seheult", "grove"))


@pytest.mark.parametrize("head", ["format_version = 2", "case.examinr = 'A'"])
def test_a_file_that_the_command_refuses_whole_shows_no_lr(client, folder, head):
    (folder / "case.toml").write_text(f"{head}\n{LAYOUTS['tables']}")
    with pytest.raises(ec.InputError) as refusal:
        lrs(folder)
    answer = client.draft("case/result")
    assert (shown_lrs(answer), str(refusal.value)[-15:] in answer.text) == ([], True)


def test_a_second_defence_keeps_the_items_title(client, folder):
    client.draft("case/save", {at("title"): ("text", "Jacket")})
    client.press("case/defence")
    client.draft("case/save", {at("defences", 1, "inputs", "tau"): ("number", "0.008")})
    assert [each.title for each in ec.load_case(folder / "case.toml").requests] == ["Jacket"] * 2


def test_a_read_only_case_is_left_alone(client, folder, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)  # Root may write to any file.
    assert "read-only" in client.draft("case/save", {at("title"): ("text", "New")}).text
    assert "New" not in (folder / "case.toml").read_text()


def test_an_assumed_encoding_is_made_unicode_only_where_its_letters_are_seen(client, folder):
    path = folder / "case.toml"
    path.write_bytes(original := b"# M\xfcller\n" + path.read_bytes())
    assert "not Unicode" in client.draft("case/result").text
    assert "Check its letters" in client.draft("case/save", {at("title"): ("text", "New")}).text
    assert path.read_bytes() == original
    text = original.decode("cp1252").replace("\r\n", "\n")
    assert client.ask(
        "case/save", {"revision": client.revision(), "text": text}, case="case.toml"
    ).json
    assert path.read_text(encoding="utf-8") == text


def test_evaluations_and_defences_are_added_changed_and_removed(client, folder):
    (first,) = lrs(folder)
    assert "evaluation=2" in client.press("case/copy").json["open"]
    assert "defence=2" in client.press("case/defence", evaluation=2).json["open"]
    same = client.draft("case/result", evaluation=2, defence=2).text
    assert ("defence 2: its inputs are those" in same, "evaluation 1" in same) == (True, False)
    wider = {at("defences", 1, "inputs", "tau", evaluation=1): ("number", "0.008")}
    assert client.draft("case/save", wider).json
    assert lrs(folder)[:2] == [first, first]
    assert lrs(folder)[2] == pytest.approx(first + 0.301, abs=0.002)
    assert shown_lrs(client.draft("case/result", evaluation=2)) == lrs(folder)[1:]
    assert shown_lrs(client.draft("case/result", evaluation=2, defence=2)) == lrs(folder)[2:]

    shared = client.ask("case/inputs", case="case.toml", evaluation=2).text
    assert shared.count("where a defence gives none") == 1
    assert "fill in each box" in client.draft("case/result", {at("uncertainty", "tau"): HALF}).text

    sources = re.findall(r'data-field="(\S+sources.tau)"', client.draft("case/gaps").text)
    shared, own = "evaluation.1.sources.tau", "evaluation.1.defences.1.sources.tau"
    assert sources == ["evaluation.0.sources.tau", shared, own]
    for page in ("inputs", "explore", "report"):
        assert client.ask(f"case/{page}", case="case.toml", evaluation=2, defence=2).status == 200

    last = lrs(folder)[2]
    assert client.press("case/remove", evaluation=2, defence=1).json
    assert client.press("case/remove", evaluation=1).json
    assert lrs(folder) == [last]
    assert "at least one evaluation" in client.press("case/remove").text
    assert client.press("case/add", form={"model": "glass.evett"}).json
    assert "Number of fragments recovered" in client.draft("case/result", evaluation=2).text
