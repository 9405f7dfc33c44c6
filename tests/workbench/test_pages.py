"""What the pages answer, without a browser."""

import io
import json
import re
import signal
import socket
import subprocess
import sys
import threading
from urllib.request import urlopen

import numpy as np
import pandas as pd
import pytest
from werkzeug.datastructures import FileStorage

import evidence_core as ec
import evidence_reports
from evidence_workbench import charts, jobs
from toy_models import Shift, registered

CONTROL = ("evaluation", 0, "inputs", "control")


def test_the_command_prints_its_address_at_once_and_stops_on_a_signal(folder):
    program = "from evidence_core.cli import main; main()"
    command = [sys.executable, "-c", program, "serve", folder, "--no-browser", "--port", "0"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as run:
        try:
            with urlopen(re.search(r"http://127\.0\.0\.1:\S+", run.stdout.readline())[0]) as page:
                assert b"Seheult" in page.read()
        finally:
            run.send_signal(signal.SIGTERM)
        assert run.communicate()[1] == ""


def test_a_busy_port_or_an_absent_folder_is_refused(evidence, folder):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        run = evidence("serve", folder, "--no-browser", "--port", taken.getsockname()[1])
    assert (run.code, "is in use" in run.err, run.out) == (2, True, "")
    run = evidence("serve", folder / "absent", "--no-browser")
    assert (run.code, "there is no such folder" in run.err) == (2, True)


def test_other_commands_load_no_web_library():
    program = (
        "import sys; from evidence_core.cli import build_app; build_app(); "
        "assert 'evidence_workbench.plugin' in sys.modules; "
        "assert not {'flask', 'waitress', 'werkzeug', 'numpy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_the_list_gives_each_case_its_state(client, folder):
    text = (folder / "case.toml").read_text()
    filled = re.sub(r'"\[(.*?)\]"', r'"\1"', text).replace('"example"', '"our validation"')
    cases = {
        "Draft": text,
        "Ready to report": filled,
        "Has a fault": text.replace("tau = 0.004", "tau = -1"),
        "Incomplete": text.replace("tau = 0.004", ""),
        "not valid TOML": text.replace("tau = 0.004", "tau = 0,004"),
        "unknown model": text.replace('"glass.seheult"', '"glass.other"'),
    }
    for number, (state, content) in enumerate(cases.items()):
        (folder / f"{number}.toml").write_text(content)
        assert state in (answer := client.ask("state", case=f"{number}.toml").text)
        assert "badge" in answer
        assert client.ask("case/inputs", case=f"{number}.toml").status == (
            302 if number > 3 else 200
        )
    assert client.ask("").text.count("data-state=") == 7
    assert client.ask("", find="OUR validation").text.count("data-state=") == 1


def test_a_fault_is_placed_at_its_field_in_the_commands_words(client, folder, evidence):
    changes = {CONTROL: ("numbers", "1.5185\n15.185")}
    answer = client.draft("case/result", changes)
    field, cause = re.search(r'data-fault-of="(.*?)" data-cause="(.*?)"', answer.text).groups()
    assert client.draft("case/save", changes).json
    assert field == "evaluation.0.inputs.control"
    assert evidence("evaluate", folder / "case.toml").err.endswith(f"inputs.control: {cause}\n")


def test_the_picker_keeps_what_it_does_not_show(client, folder):
    (folder / "all.csv").write_text("item,ri\nK,1.5181\nK,1.5184\nK,1.5189\nQ,1.5182\n")
    pointer = '{ file = "all.csv", where = { ri = { low = 1.5182 } } }'
    picked = {"place": CONTROL, "pointer": pointer, "column": "ri", "where": {"item": ["K"]}}
    page = client.ask("case/pick", picked, case="case.toml").text
    assert 'where = { ri = { low = 1.5182 }, item = "K" }, column = "ri" }' in page
    assert "2 of 4 rows" in page


def test_each_stop_of_a_curve_has_the_lr_of_the_case_with_that_value(client, folder):
    from evidence_core.record import stated_lr

    page = client.outcome(client.press("case/curves")).json["html"]
    curves = [json.loads(stops) for stops in re.findall("data-stops='(.*?)'", page)]
    (tau,) = [c for c in curves if any(s["value"] == "0.004" for s in c)]
    example = ec.models()["glass.seheult"].example
    for stop in (tau[0], tau[-1]):
        there = ec.evaluate_inputs("glass.seheult", {**example, "tau": float(stop["value"])})
        assert stop["ratio"] == stated_lr(there.to_dict())
    # The LR rises with the population's spread, and y runs downward.
    assert np.all(np.diff([stop["y"] for stop in tau]) <= 0)


def test_long_work_shows_progress_blocks_nothing_and_can_be_cancelled(client, folder, monkeypatch):
    def endless(evaluation, advance):
        while True:
            advance(1, 4)
            threading.Event().wait(0.01)

    monkeypatch.setattr(ec, "audit_evaluation", endless)
    monkeypatch.setattr(jobs, "MAX_RUNNING", 1)
    started = client.press("case/audit")
    while client.ask(started.json["job"]).json != {"done": 1, "total": 4}:
        pass
    assert "times more probable" in client.draft("case/result").text
    assert "Too much work" in client.press("case/audit").text
    client.ask(started.json["job"], method="DELETE")
    assert client.outcome(started).text == "It was cancelled."


def test_a_fault_in_a_models_own_code_is_one_message(serve, tmp_path):
    class Faulty(Shift):
        def compute(self, q, fitted):
            raise KeyError("slip")

    with registered(Faulty()):
        client = serve(ec.new_case("toy.shift", tmp_path).parent)
        assert "toy.shift raised KeyError" in client.draft("case/result").text


def test_a_report_is_not_handed_out_once_its_case_has_changed(serve, tmp_path):
    with registered(Shift()):
        client = serve(ec.new_case("toy.shift", tmp_path).parent)
        started = client.press("case/report")
        assert "<iframe" in client.outcome(started).json["html"]
        policy = client.ask(f"{started.json['job']}/preview").headers["Content-Security-Policy"]
        assert ("sandbox" in policy, "script-src" in policy) == (True, False)
        assert client.draft("case/save", {("case", "examiner"): ("text", "Another")}).json
        export = client.ask(f"{started.json['job']}/export", form={"suffix": ".md"})
        assert "The case has changed" in export.text


@pytest.mark.parametrize("work", ["report", "curves", "audit"])
def test_work_is_outdated_by_a_change_to_its_data_or_the_settings(serve, tmp_path, work):
    (settings := tmp_path / "lab.toml").write_text('name = "Ours"')
    with registered(Shift()):
        client = serve(ec.new_case("toy.shift", tmp_path / "cases").parent, settings)
        (data := tmp_path / "cases/x.csv").write_text("x\n1.25\n")
        name = next(iter(Shift().example))
        client.draft("case/save", {(*CONTROL[:3], name): ("file", '"x.csv"')})
        current = client.outcome(client.press(f"case/{work}")).json["current"]
        assert client.ask(current).status == 200
        settings.write_text('name = "Theirs"')
        assert "settings file has changed" in client.ask(current).text
        data.write_text("x\n1.26\n")
        assert "x.csv has changed" in client.ask(current).text


def test_every_answer_follows_the_settings_as_they_stand(serve, folder):
    (settings := folder.parent / "lab.toml").write_text("")
    client = serve(folder, settings)
    revision = {"revision": client.revision()}
    for text, expected in [
        ("", "times more probable"),
        ("[approved]", "does not approve"),
        ("name =", "not valid TOML"),
    ]:
        settings.write_text(text)
        assert expected in client.ask("case/result", revision, case="case.toml").text


def test_each_faulty_field_shows_its_fault_at_once(client):
    typed = {"recovered": ("numbers", "15.18"), "sigma": ("number", "-1")}
    for control in ("RI\n1.5185", "1.5185\nn.d."):
        typed["control"] = ("numbers", control)
        answer = client.draft("case/result", {(*CONTROL[:3], n): typed[n] for n in typed})
        assert re.findall(r'fault-of=".*?(\w+)"', answer.text) == ["control", "recovered", "sigma"]


def test_the_report_page_sees_what_only_an_evaluation_finds(client, folder):
    path = folder / "case.toml"
    filled = re.sub(r'"\[(.*?)\]"', r'"\1"', path.read_text()).replace('"example"', '"ours"')
    path.write_text(filled)
    (folder / "old.csv").write_bytes(b"name,ri\nM\xfcller,1.51846\nM\xfcller,1.51848\n")
    for control, expected in [
        (("numbers", "1.5185"), "Complete"),
        (("file", '"old.csv"'), "old.csv is not saved as Unicode"),
        (("numbers", "15"), "outside its domain"),
    ]:
        text = client.draft("case/gaps", {CONTROL: control}).text
        assert (expected in text, "Complete" in text) == (True, expected == "Complete")


@pytest.mark.parametrize("name", ec.models())
def test_an_empty_case_keeps_in_view_what_the_example_gives(client, folder, name):
    ec.new_case(name, folder / "new", empty=True)
    in_view = client.ask("case/inputs", case="new/case.toml").text.partition("More inputs")[0]
    assert set(re.findall(r'data-input="(\w+)">', in_view)) >= set(ec.models()[name].example)


def test_a_withheld_lr_is_not_given_away_by_its_audit(client):
    client.draft("case/save", {(*CONTROL[:3], "mu"): ("number", "1.55")})
    page = client.outcome(client.press("case/audit")).json["html"]
    assert ("No LR" in page, "before calibration" in page) == (True, False)


def test_the_cliff_of_a_withheld_lr_is_where_one_is_given(client):
    client.draft("case/save", {(*CONTROL[:3], "mu"): ("number", "1.5306")})
    page = client.outcome(client.press("case/curves")).json["html"]
    assert ("LR given at" in page, "LR withheld at" in page) == (True, False)


def test_a_figure_keeps_its_place_beside_a_right_to_left_name(client, folder):
    case = ec.new_case("glass.elemental", folder / "elemental")
    table = case.with_name("simulated_recovered.csv")
    one = pd.read_csv(table).assign(item="חלון")
    pd.concat([one, one.assign(item="דלת", Sr=2 * one.Sr)]).to_csv(table, index=False)
    for part in ("result", "pictures"):
        page = client.draft(f"case/{part}", case="elemental/case.toml").text
        text = re.sub("<[^>]*>", "", page)
        assert text.count("\u200e" + "חלון") == text.count("חלון") > 0


def test_the_curve_beside_a_withheld_lr_is_in_view(client):
    client.draft("case/save", {(*CONTROL[:3], "mu"): ("number", "1.5306")})
    page = client.outcome(client.press("case/curves")).json["html"]
    stops = json.loads(re.search("data-stops='(.*?)'", page)[1])
    heights = [stop["y"] for stop in stops if stop["y"] is not None]
    assert 0 < min(heights) < max(heights) < charts.HEIGHT


def test_a_curve_that_leaves_the_chart_does_not_level_off(client):
    changes = {
        (*CONTROL[:3], "lowest_lr"): ("number", "0"),
        (*CONTROL[:2], "uncertainty", "recovered"): ("keys-sd", "1e-4"),
    }
    client.draft("case/save", changes)
    page = client.outcome(client.press("case/curves")).json["html"]
    last = json.loads(re.search("data-stops='(.*?)'", page)[1])[-3:]
    assert charts.HEIGHT < last[0]["y"] < last[1]["y"] < last[2]["y"]


def test_each_defence_is_named_with_its_item(client, folder):
    client.press("case/copy")
    for number in (1, 2):
        client.press("case/defence", evaluation=number)
        place = ("evaluation", number - 1, "defences", 1, "inputs", "tau")
        client.draft("case/save", {place: ("number", "0.008")})
    page = client.ask("case/report", case="case.toml").text
    titles = [title for title in re.findall("<h2>(.*?)</h2>", page) if "Defence" in title]
    assert titles == ["Evaluation 1: Defence 2", "Evaluation 2: Defence 2"]


def test_the_form_of_an_evaluation_that_has_gone_leads_to_the_first(client):
    answer = client.ask("case/inputs", case="case.toml", evaluation=2)
    assert answer.headers["Location"].endswith("/case/inputs?case=case.toml")


def test_a_scales_edges_are_not_rounded(serve, folder):
    bands = [{"start": 1, "label": "slight support"}, {"start": 3.2, "label": "fair support"}]
    own = {"name": "own", "title": "own scale", "source": "ours", "edges": "weaker", "bands": bands}
    client = serve(folder, ec.Laboratory(scales=(ec.parse_scale(own),), scale="own"))
    assert re.findall(r'y="34">(.*?)<', client.draft("case/result").text) == ["1", "3.2", "1/3.2"]


def test_a_replaced_report_keeps_its_record_when_their_names_are_taken(client, folder, tmp_path):
    with registered(Shift()):
        written = evidence_reports.report(
            ec.new_case("toy.shift", tmp_path / "toy"), tmp_path / "r.md"
        )
    sent = []
    for path in (written.path, written.record_path):
        (folder / path.name).write_text("an earlier one")
        sent.append(FileStorage(io.BytesIO(path.read_bytes()), path.name))
    named = client.ask("case/upload", form={"files": sent}, case="case.toml").json["file"]
    assert evidence_reports.record_of(folder / named).sha256 == written.record.sha256


def test_advice_suits_someone_in_a_browser(client, folder):
    mixed = client.draft("case/result", {(*CONTROL[:3], "recovered"): ("numbers", "1.51, 1.52")})
    assert "the terminal command `evidence glass group`" in mixed.text
    sent = {"report": FileStorage(io.BytesIO(b"# Report"), "r.md")}
    assert client.outcome(client.ask("verify", form=sent)).text.endswith("is missing; add it too")


def test_sources_that_a_validation_takes_anyway_cannot_be_switched_off(client, folder):
    (folder / "pairs.csv").write_text("source_a,source_b,label,score\n1,1,1,2.5\n1,2,0,0.5\n")
    lists = client.ask("validate", table="pairs.csv").text.split('name="source"')[1:]
    assert [">None<" in each for each in lists] == [False, True]


def test_a_line_that_cannot_be_read_is_shown(client):
    draft = {"revision": client.revision(), "text": "[[evaluation]]\ntau = 0,004\nmu = 1"}
    assert ">tau = 0,004</pre>" in client.ask("case/check", draft, case="case.toml").text


def test_a_placeholder_is_no_text_to_be_deleted(client):
    page = client.ask("case/report", case="case.toml").text
    assert ('placeholder="[examiner]"' in page, "[examiner]</textarea>" in page) == (True, False)


def test_a_file_that_is_no_report_is_refused_and_not_kept(client, folder):
    sent = {"report": FileStorage(io.BytesIO(b"<p>Hello"), "sent.html")}
    assert client.outcome(client.ask("verify", form=sent)).text.startswith("sent.html: holds no")
    assert "Choose a file" in client.ask("verify", form={}).text
    assert [path.name for path in folder.iterdir()] == ["case.toml"]


@pytest.mark.parametrize("name", ["burglary", "readings", "two_panes"])
def test_public_cases_give_the_commands_results(serve, shared, name):
    client, case = serve(shared), f"cases/glass/{name}.toml"
    for number, expected in enumerate(ec.evaluate(shared / case), 1):
        assert client.ask("case/inputs", case=case, evaluation=number).status == 200
        assert expected.statement in client.draft("case/result", case=case, evaluation=number).text
