"""Whole tasks, done in Chromium as an examiner would do them."""

import re
import runpy
import threading
import tomllib
from contextlib import closing

import pytest
from playwright.sync_api import expect

import evidence_core as ec
import evidence_reports
from browsing import CHROMIUM, chromium, settled
from evidence_core.record import stated_lr
from toy_models import Shift, registered

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="there is no chromium on PATH")

PATIENCE_MS = 90_000
expect.set_options(timeout=PATIENCE_MS)

# A control without a name that a screen reader could say.
UNNAMED = """controls => controls.filter(c => c.type != "hidden" && !(c.labels?.length
    || c.ariaLabel || document.getElementById(c.getAttribute("aria-labelledby"))
    || (c.tagName == "BUTTON" && c.textContent.trim()))).map(c => c.outerHTML)"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """A page that must raise no error, break no policy and ask no other host."""
    faults, asked = [], []
    with closing(browser.new_context(viewport={"width": 1366, "height": 768})) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Policy" in line.text and faults.append(line.text))
        page.on("request", lambda request: asked.append(request.url))
        yield page
        assert page.locator("input, select, textarea, button").evaluate_all(UNNAMED) == []
    assert faults == []
    assert [url for url in asked if not url.startswith(("http://127.0.0.1:", "data:"))] == []


def box(page, name):
    return page.get_by_role("textbox", name=name, exact=True)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def tab(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()


def shown_lr(page):
    page.wait_for_selector("#live[aria-busy=false]")
    return float(page.locator("[data-log10-lr]").get_attribute("data-log10-lr"))


def save(page):
    page.keyboard.press("Control+s")
    expect(page.locator("#saved")).to_have_text("Saved")


def start_case(page, title, name, example=False):
    tab(page, "New case")
    page.get_by_role("radio", name=title).check()
    page.get_by_label("Name of the case").fill(name)
    page.get_by_label("made-up example" if example else "Start empty").check()
    press(page, "Create the case")
    page.wait_for_url(re.compile("/case/inputs"))


def add_file(page, name, path, label="Add a file"):
    page.get_by_role("button", name=f"{name}: Choose a file").click()
    page.locator("#picker[open]").get_by_label(label).set_input_files(path)
    expect(page.locator("#pick-file")).to_have_value(path.name)


def download(page, label, folder):
    with page.expect_download() as saving:
        press(page, label)
    saving.value.save_as(path := folder / saving.value.suggested_filename)
    return path


def test_a_glass_case_from_measurements_to_a_verified_report(page, serve, tmp_path):
    (folder := tmp_path / "cases").mkdir()
    table = tmp_path / "fragments.csv"
    table.write_text(
        "item,depth,ri\nQ1,2.5,1.51845\nQ1,3.1,1.51850\nQ1,2.2,1.51849\nQ2,1.5,1.5221\n"
    )
    page.goto(serve(folder).address)
    start_case(page, "Seheult", "2027-0142")
    expect(page.locator("#live")).to_contain_text("No result yet")

    box(page, "control").fill("1,51846\n1,51844\n1,51848\n1,51851\n1,51843\n")
    page.get_by_label("How recovered is given").select_option("From a file")
    add_file(page, "recovered", table)
    page.locator("#pick-column").select_option("ri")
    expect(page.locator("th.picked")).to_have_text("ri")
    page.get_by_label("Q1").check()
    expect(page.locator("#picker")).to_contain_text("3 of 4 rows are taken")
    press(page, "Use this")
    for name, text in {"sigma": "4e-5x", "mu": "1.5182", "tau": "0.004"}.items():
        box(page, name).fill(text)
    expect(box(page, "sigma")).to_have_accessible_description(re.compile("not the text '4e-5x'"))
    expect(box(page, "sigma")).to_have_value("4e-5x")
    box(page, "sigma").fill("4e-5")
    example = ec.models()["glass.seheult"].example
    assert shown_lr(page) == ec.evaluate_inputs("glass.seheult", example).log10_lr
    expect(page.locator("#pictures img").first).to_be_visible()
    page.get_by_text("Uncertainties").click()
    page.locator("#uncertainties").get_by_label("How tau is given").select_option("Factor")
    page.get_by_label("Times or divided by").locator("visible=true").fill("1.4")

    tab(page, "Report")
    press(page, "Save and go on")
    expect(page.locator("#live")).to_contain_text("11 things keep the report a draft")
    while gaps := page.locator(".gaps button").count():
        page.locator(".gaps button").first.click()
        page.keyboard.insert_text(f"<b>Words {gaps}</b>")
        expect(page.locator(".gaps button")).to_have_count(gaps - 1)
    press(page, "Make the report")
    preview = page.frame_locator("iframe").locator("body")
    expect(preview).to_contain_text("<b>Words 11</b>")
    expect(preview).not_to_contain_text("DRAFT")

    case = folder / "2027-0142/case.toml"
    assert tomllib.loads(case.read_text())["evaluation"][0]["uncertainty"] == {
        "tau": {"factor": 1.4}
    }
    pdf = download(page, "PDF", tmp_path)
    assert pdf.read_bytes() == evidence_reports.report(case, tmp_path / "own.pdf").path.read_bytes()
    markdown = download(page, "Markdown", tmp_path)
    with page.expect_download() as saving:
        tab(page, f"{markdown.name}.record.json")
    saving.value.save_as(record := tmp_path / saving.value.suggested_filename)

    tab(page, "Verify a report")
    markdown.write_bytes(markdown.read_bytes().replace(b"about 110", b"about 910"))
    for report, outcome in [(pdf, "Verified"), (markdown, "Not verified")]:
        page.get_by_label("The report, or its record").set_input_files(report)
        page.get_by_label("Its data files, and").set_input_files([table, record])
        press(page, "Verify")
        expect(page.locator("#verification .badge")).to_have_text(outcome)
    assert sorted(path.name for path in folder.rglob("*")) == ["2027-0142", "case.toml", table.name]


def test_a_fire_case_from_added_files(page, serve, tmp_path):
    example = ec.new_case("fire.opinion", tmp_path / "example")
    (folder := tmp_path / "cases").mkdir()
    page.goto(serve(folder).address)
    start_case(page, "fire debris", "fire")
    for name, file in {"ensemble": "ensemble.npz", "sample": "sample.csv"}.items():
        add_file(page, name, example.with_name(file))
        press(page, "Use this")
    (expected,) = ec.evaluate(example)
    assert shown_lr(page) == expected.log10_lr
    expect(page.locator("#live")).to_contain_text(expected.opinion_statement)
    expect(page.locator("#live")).to_contain_text("NOT FOR CASEWORK")
    expect(page.locator("#pictures img").first).to_be_visible()

    # A run can be a folder, whose fault then shows at its field.
    (run := tmp_path / "blank.D").mkdir()
    (run / "data.ms").write_bytes(b"no run")
    add_file(page, "blank", run, "Add a run's folder")
    press(page, "Use this")
    expect(page.locator("[data-input=blank] .fault")).to_contain_text("blank.D")
    page.get_by_role("button", name="blank: blank.D").click()
    press(page, "Use no file")
    save(page)
    assert [each.log10_lr for each in ec.evaluate(folder / "fire/case.toml")] == [expected.log10_lr]
    tab(page, "Explore")
    expect(page.locator("[data-shows=ratio]").first).to_have_text(stated_lr(expected.to_dict()))


def test_a_scaffolded_plugin_gets_every_page_and_exploring_saves_nothing(page, serve, tmp_path):
    ec.new_plugin("fibre", tmp_path / "fibre")
    model = runpy.run_path(tmp_path / "fibre/evidence_fibre/model.py")["Match"]()
    (folder := tmp_path / "cases").mkdir()
    with registered(model):
        page.goto(serve(folder).address)
        start_case(page, model.title, "fibre", example=True)
        box(page, "recovered").fill("10.4")
        expected = ec.evaluate_inputs(model, {**model.example, "recovered": 10.4})
        assert shown_lr(page) == expected.log10_lr
        save(page)
        saved = (folder / "fibre/case.toml").read_bytes()

        tab(page, "Explore")
        page.get_by_role("radio", name="The trace's value").check()
        curve = page.locator(".curve:visible")
        expect(curve.locator("[data-shows=value]")).to_have_text("10.4")
        curve.get_by_role("button", name="Changes side").click()
        expect(curve.locator("[data-shows=ratio]")).to_have_text("just under 1")
        curve.get_by_role("slider").press("End")
        there = {
            **model.example,
            "recovered": float(curve.locator("[data-shows=value]").inner_text()),
        }
        result = ec.evaluate_inputs(model, there)
        expect(curve.locator(".words")).to_have_text(f"{result.verbal} for the defence proposition")
        verdict = ec.audit_evaluation(expected)["verdict"]
        expect(page.locator(".verdict")).to_have_text(verdict.capitalize())
        expect(unmoved := page.get_by_text("not for the value that you moved to")).to_be_visible()
        page.get_by_text("Try exact values").click()
        box(page, "recovered").fill(str(there["recovered"]))
        assert shown_lr(page) == result.log10_lr
        expect(page.locator("#live")).to_contain_text("This is not the case's result")
        expect(curve.get_by_text(f"in the case: {stated_lr(expected.to_dict())}")).to_be_visible()
        page.keyboard.press("Control+s")
        curve.get_by_role("button", name="Back to the case").click()
        expect(unmoved).to_be_hidden()

        tab(page, "Report")
        press(page, "Make the report")
        expect(page.frame_locator("iframe").locator("body")).to_contain_text(expected.statement)
    assert (folder / "fibre/case.toml").read_bytes() == saved


def test_an_editors_change_is_shown_and_both_changes_are_kept(page, client, folder):
    path = folder / "case.toml"
    page.goto(f"{client.address}case/inputs?case=case.toml")
    box(page, "sigma").fill("5e-5")
    settled(page)
    path.write_text(edited := path.read_text().replace("tau = 0.004", "tau = 0.005"))
    press(page, "Save")
    expect(page.locator("#conflict .added")).to_have_text("+tau = 0.005")
    assert path.read_text() == edited
    press(page, "Go on from the new file, with what I typed")
    expect(box(page, "tau")).to_have_value("0.005")
    shown = shown_lr(page)
    save(page)
    assert path.read_text() == edited.replace("sigma = 4e-05", "sigma = 5e-05")
    assert ec.evaluate(path)[0].log10_lr == shown


def test_a_chosen_set_and_an_uncertainty_outlast_an_editors_change(page, serve, tmp_path):
    path = ec.new_case("glass.walsh", tmp_path)
    page.goto(f"{serve(tmp_path).address}case/inputs?case=case.toml")
    before = shown_lr(page)
    page.get_by_role("radio", name="expected_fragments").check()
    box(page, "expected_fragments").fill("6")
    save(page)
    page.get_by_role("radio", name="t0 + t_l").check()
    page.get_by_text("Uncertainties").click()
    (way := page.locator("[id$='uncertainty.f1'] .ways")).select_option("Held fixed")
    settled(page)
    path.write_text(path.read_text().replace("[examiner]", "Another"))
    press(page, "Save")
    press(page, "Go on from the new file, with what I typed")
    expect(page.locator("#conflict")).to_be_hidden()
    settled(page)
    assert (shown_lr(page), way.count(), way.input_value()) == (before, 1, "fixed")


def test_the_pages_own_save_is_no_conflict_however_the_answers_cross(page, client, folder):
    page.goto(f"{client.address}case/inputs?case=case.toml")
    settled(page)
    held = []
    page.route("**/case/result?**", lambda route: held.append(route), times=1)
    with page.expect_request("**/case/result?**"):
        box(page, "sigma").fill("5e-5")
    page.keyboard.press("Control+s")
    save(page)
    with page.expect_response(lambda response: response.status == 409):
        held[0].continue_()
    settled(page)
    assert not page.locator("#conflict").is_visible()
    assert shown_lr(page) == ec.evaluate(folder / "case.toml")[0].log10_lr


def test_the_list_follows_an_editors_change(page, client, folder):
    page.goto(client.address)
    expect(page.locator(".cases .badge")).to_have_text("Draft")
    path = folder / "case.toml"
    path.write_text(path.read_text().replace("tau = ", "tau = -"))
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(page.locator(".cases .badge")).to_have_text("Has a fault")


def test_an_amended_report_and_one_whose_data_changed(page, serve, tmp_path):
    with registered(Shift()):
        case = ec.new_case("toy.shift", tmp_path / "cases")
        name, data = next(iter(Shift().example)), case.with_name("x.csv")
        data.write_text("x\n1.25\n")
        case.write_text(re.sub(f"(?m)^{name} = .*", f"{name} = 'x.csv'", case.read_text(), count=1))
        earlier = evidence_reports.report(case, tmp_path / "first.html").path
        page.goto(f"{serve(case.parent).address}case/report?case=case.toml")
        page.get_by_label("Add the report").set_input_files(earlier)
        expect(page.locator("[id='case.supersedes'] textarea").first).to_have_value("first.html")
        press(page, "Make the report")
        expect(page.frame_locator("iframe").locator("body")).to_contain_text(
            evidence_reports.record_of(earlier).sha256
        )
        data.write_text("x\n1.5\n")
        page.evaluate("dispatchEvent(new Event('focus'))")
        expect(page.locator("#made")).to_contain_text("x.csv has changed")


def test_another_set_of_inputs_and_a_second_window_lose_nothing(page, serve, tmp_path):
    path = ec.new_case("glass.walsh", tmp_path)
    page.goto(f"{serve(tmp_path).address}case/inputs?case=case.toml")
    before = shown_lr(page)
    page.get_by_role("radio", name="expected_fragments").check()
    expect(page.locator("#live")).to_contain_text("No result yet")
    page.get_by_role("radio", name="t0 + t_l").check()
    assert shown_lr(page) == before
    expect(page.locator("#saved")).to_have_text("Saved")
    page.get_by_role("radio", name="expected_fragments").check()
    box(page, "expected_fragments").fill("6, 4")
    press(page, "Add another item to control")
    page.keyboard.insert_text("1.5221\n1.52214\n1.52207\n1.52212")
    shown = shown_lr(page)
    save(page)
    inputs = tomllib.loads(path.read_text())["evaluation"][0]["inputs"]
    assert (len(inputs["control"]), "t0" in inputs) == (2, False)
    assert ec.evaluate(path)[0].log10_lr == shown


def test_a_case_is_made_by_keyboard_alone(page, serve, tmp_path):
    def tab_to(target):
        for _ in range(60):
            page.keyboard.press("Tab")
            if target.evaluate("element => element == document.activeElement"):
                return
        pytest.fail(f"Tab does not reach {target}")

    page.goto(serve(tmp_path).address)
    tab_to(page.get_by_role("link", name="New case"))
    page.keyboard.press("Enter")
    tab_to(page.get_by_role("radio").first)
    while not page.get_by_role("radio", name="Seheult").is_checked():
        page.keyboard.press("ArrowDown")
    tab_to(page.get_by_label("Name of the case"))
    page.keyboard.type("keys\n")
    typed = {"control": "1.51846, 1.51844", "recovered": "1.51845", "sigma": "4e-5"}
    for name, text in {**typed, "mu": "1.5182", "tau": "0.004"}.items():
        tab_to(box(page, name))
        page.keyboard.insert_text(text)
    shown = shown_lr(page)
    save(page)
    assert ec.evaluate(tmp_path / "keys/case.toml")[0].log10_lr == shown
    tab_to(page.get_by_role("link", name="Explore"))
    page.keyboard.press("Enter")
    tab_to(page.get_by_role("slider"))
    page.keyboard.press("ArrowRight")
    expect(page.locator(".curve:visible [data-shows=distance]")).to_contain_text("above the case")


def test_a_table_of_scores_is_validated(page, client, folder, tmp_path):
    rows = [f"{number % 2},{number % 2 + number % 7 / 4}" for number in range(60)]
    (table := tmp_path / "known.csv").write_text("\n".join(["truth,log10_lr", *rows]))
    page.goto(f"{client.address}validate")
    page.get_by_label("Add a table").set_input_files(table)
    page.get_by_label("The truth").select_option("truth")
    press(page, "Validate")
    cllr = ec.validate(table, label="truth").summary["cllr"]
    expect(page.frame_locator("iframe").locator("body")).to_contain_text(f"{cllr:.3g}")
    assert download(page, "Word", tmp_path).name == "known-validation.docx"


def test_work_is_cancelled_and_started_again_and_a_refused_paste_stays(page, client, monkeypatch):
    stopped, audit = threading.Event(), ec.audit_evaluation

    def endless(evaluation, advance):
        try:
            while not stopped.wait(0.02):
                advance(1, 4)
        finally:
            stopped.set()

    monkeypatch.setattr(ec, "audit_evaluation", endless)
    page.goto(f"{client.address}case/explore?case=case.toml")
    expect(page.locator("#audit progress")).to_have_attribute("value", "1")
    page.locator("#audit").get_by_role("button", name="Cancel").click()
    assert stopped.wait(PATIENCE_MS / 1000)
    monkeypatch.setattr(ec, "audit_evaluation", audit)
    press(page, "Start again")
    expect(page.locator(".specifications")).to_contain_text("With Grove's model")

    tab(page, "Inputs")
    page.get_by_label("How control is given").select_option("From a file")
    page.get_by_role("button", name="control: Choose a file").click()
    pasted = "item\tri\nK\t1,51846\nK\t1,51850\n"
    page.locator("#pick-paste").fill(f"{pasted}Mean\t1,51848")
    press(page, "Keep it as a file")
    expect(page.locator("#pick-fault")).to_contain_text("looks like a summary")
    expect(page.locator("#pick-paste")).to_have_value(f"{pasted}Mean\t1,51848")
    page.locator("#pick-paste").fill(pasted)
    press(page, "Keep it as a file")
    expect(page.locator("#picker")).to_contain_text("2 of 2 rows")
    press(page, "Use this")
    inputs = {**ec.models()["glass.seheult"].example, "control": [1.51846, 1.5185]}
    assert shown_lr(page) == ec.evaluate_inputs("glass.seheult", inputs).log10_lr
