"""Each guard, against a workbench that the test has started on a folder of its own."""

import io
import queue
import re
import threading
import webbrowser
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import urlopen

import pytest
from werkzeug.datastructures import FileStorage

import evidence_core as ec
import evidence_workbench
from evidence_workbench import Server
from evidence_workbench.uploads import MAX_UPLOAD_BYTES

CONTROL = ("evaluation", 0, "inputs", "control")
MARKUP = '<img src=x onerror="alert(1)">'


def upload(client, name, data=b"ri\n1.5\n", case="case.toml"):
    return client.ask("case/upload", form={"files": FileStorage(io.BytesIO(data), name)}, case=case)


@pytest.fixture
def outside(folder):
    """A table and a case beside the served folder."""
    (folder.parent / "private.csv").write_text("ri\n1.51234\n1.51235\n")
    ec.new_case("glass.seheult", folder.parent / "other")
    return folder.parent


def test_it_listens_on_loopback_alone(client):
    import psutil

    port = urlsplit(client.address).port
    listening = [c.laddr for c in psutil.Process().net_connections() if c.status == "LISTEN"]
    assert [address.ip for address in listening if address.port == port] == ["127.0.0.1"]


def test_every_path_needs_the_token_which_is_new_at_each_start(client, serve, folder):
    token, other = (urlsplit(each.address).path.strip("/") for each in (client, serve(folder)))
    assert len(token) >= 32
    for path in (
        "/",
        "/static/workbench.js",
        f"/{other}/",
        f"/{token[:-1]}/",
        f"/{token}x/",
        "/%FF/",
    ):
        answer = client.ask(path)
        assert (answer.status, token in answer.text) == (403, False)
    assert client.ask(f"/{token}").status == client.ask("static/workbench.js").status == 200
    assert "Set-Cookie" not in client.ask("").headers


def test_the_address_that_a_browser_is_started_with_serves_once(folder, monkeypatch):
    opened, printed = queue.Queue(), []
    monkeypatch.setattr(webbrowser, "open", opened.put)
    monkeypatch.setattr(Server, "run", lambda server: printed.append(server))
    evidence_workbench.serve(folder, ready=printed.append)
    monkeypatch.undo()
    (address, server), once = printed, opened.get()
    (thread := threading.Thread(target=server.run)).start()
    try:
        with urlopen(once) as page:
            assert page.url == address != once
        with pytest.raises(HTTPError, match="403") as refusal:
            urlopen(once)
        refusal.value.close()
    finally:
        server.close()
        thread.join()


def test_the_host_header_must_be_its_own(client):
    port = urlsplit(client.address).port
    hosts = {f"localhost:{port}": 200, f"other.invalid:{port}": 403, "127.0.0.1:1": 403, "": 403}
    assert {host: client.ask("", headers={"Host": host}).status for host in hosts} == hosts


@pytest.mark.parametrize("origin", ["http://other.invalid", "http://127.0.0.1:1", "null"])
def test_a_page_of_another_origin_changes_nothing(client, folder, origin):
    form = {"model": "glass.seheult", "name": "new"}
    assert client.ask("new", form=form, headers={"Origin": origin}).status == 403
    assert not (folder / "new").exists()
    own = f"http://{urlsplit(client.address).netloc}"
    assert client.ask("new", form=form, headers={"Origin": own}).status == 200


def test_every_answer_has_a_strict_policy_and_is_not_stored(client):
    for path in ("", "/", "absent", "static/workbench.css", "case/inputs"):
        headers = client.ask(path).headers
        policy = headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy
        assert "frame-ancestors 'none'" in policy
        assert not re.search(r"unsafe|http|\*", policy)
        assert headers["X-Content-Type-Options"] == "nosniff"
        assert headers["Referrer-Policy"] == "same-origin"
    assert client.ask("case/text", case="case.toml").headers["Cache-Control"] == "no-store"


def test_no_page_reads_or_writes_outside_the_folder(client, outside):
    before = sorted(outside.rglob("*"))
    for name in ("../other/case.toml", str(outside / "other/case.toml")):
        for answer in (client.ask("case/text", case=name), upload(client, "a.csv", case=name)):
            assert (answer.status, "lies outside" in answer.text) == (400, True)
    for path in ("../private.csv", (outside / "private.csv").as_posix()):
        answers = [
            client.draft("case/result", {CONTROL: ("file", f'"{path}"')}),
            client.ask("case/pick", {"place": CONTROL, "pointer": f'"{path}"'}, case="case.toml"),
            client.ask("validate", table=path),
        ]
        assert all("lies outside" in a.text and "1.5123" not in a.text for a in answers)
    assert client.ask("new", form={"model": "glass.seheult", "name": "../new"}).status == 400
    assert client.ask("static/../serving.py").status == 404
    assert sorted(outside.rglob("*")) == before


def test_long_work_is_confined_too(client, folder, outside):
    client.draft("case/save", {CONTROL: ("file", '"../private.csv"')})
    assert ec.evaluate(folder / "case.toml")[0].log10_lr is not None
    for work in ("report", "curves", "audit"):
        assert "lies outside" in client.outcome(client.press(f"case/{work}")).text


def test_a_link_that_leads_outside_is_not_followed(client, folder, outside):
    try:
        (folder / "link.csv").symlink_to(outside / "private.csv")
        (folder / "link.toml").symlink_to(outside / "other/case.toml")
        (folder / "linked").symlink_to(outside / "other")
    except OSError:
        pytest.skip("this user cannot make links")
    assert "lies outside" in client.draft("case/result", {CONTROL: ("file", '"link.csv"')}).text
    assert client.ask("case/text", case="link.toml").status == 400
    assert "link" not in client.ask("").text.partition("<main")[2].partition("</main>")[0]
    assert upload(client, "link.csv").json == {"file": "link (2).csv"}
    assert upload(client, "linked/new.csv").json == {"file": "linked (2)"}


def test_the_laboratory_names_folders_that_may_be_read_and_not_written(serve, folder, outside):
    (outside / "other/values.csv").write_text("ri\n1.51846\n1.51848\n")
    (outside / "lab.toml").write_text('data_folders = ["other"]')
    client = serve(folder, ec.load_laboratory(outside / "lab.toml"))
    result = client.draft("case/result", {CONTROL: ("file", '"../other/values.csv"')})
    assert "times more probable" in result.text
    assert (
        "values.csv"
        in client.ask("case/pick", {"place": CONTROL, "pointer": ""}, case="case.toml").text
    )
    assert (
        "lies outside" in client.draft("case/result", {CONTROL: ("file", '"../private.csv"')}).text
    )
    assert upload(client, "a.csv", case="../other/case.toml").status == 400


def test_only_a_case_file_can_be_edited(client, folder):
    (folder / "lab.toml").write_text('# For each evaluation.\nname = "Ours"')
    (folder / "notes.txt").write_text("[[evaluation]]")
    for name in ("lab.toml", "notes.txt", "", "a\0.toml"):
        assert client.ask("case/text", case=name).status == 400
    for place in (("format_version",), ("evaluation", 0, "model"), ("evaluation", -1, "title")):
        assert client.draft("case/save", {place: ("text", "2")}).status == 400


@pytest.mark.parametrize(
    "name",
    ["../up.csv", "/root.csv", "a/../../up.csv", "C:up.csv", ".hidden", "NUL.csv", "a" * 300],
)
def test_an_upload_with_an_unfit_name_is_refused(client, folder, name):
    before = sorted(folder.parent.rglob("*"))
    assert upload(client, name).status == 400
    assert sorted(folder.parent.rglob("*")) == before


def test_an_upload_replaces_nothing(client, folder):
    names = [upload(client, "run.mzML.gz", data).json["file"] for data in (b"1", b"2", b"1")]
    assert names == ["run.mzML.gz", "run (2).mzML.gz", "run.mzML.gz"]
    assert upload(client, "case.toml").json == {"file": "case (2).toml"}
    assert upload(client, "blank.D/data.ms").json == {"file": "blank.D"}
    assert (folder / "run.mzML.gz").read_bytes() == b"1"
    assert (folder / "blank.D/data.ms").is_file()


def test_an_upload_past_the_limit_is_refused_unread(client):
    headers = {"Content-Length": str(MAX_UPLOAD_BYTES + 1)}
    assert client.ask("case/upload", b"", headers=headers, case="case.toml").status == 413


def test_users_text_is_shown_as_text(client, folder):
    quoted = ec.inline_toml(MARKUP)
    (folder / "table.csv").write_text(f"<b>name</b>,ri\n<i>a</i>,1.5\n{MARKUP[:10]}>,1.6\n")
    (folder / "case.toml").write_text(
        f"case.reference = {quoted}\n[[evaluation]]\nmodel = 'glass.seheult'\ntitle = {quoted}\n"
        f"inputs = {{ sigma = {quoted}, control = {{ file = {quoted}, column = {quoted} }} }}\n"
        f"uncertainty.{quoted}.sd = 1\n# </textarea>{MARKUP}"
    )
    pages = ["", "state", "case/inputs", "case/explore", "case/report", "case/text"]
    answers = [client.ask(page, case="case.toml") for page in pages]
    answers += [client.ask("", find=MARKUP), client.ask("validate", table=MARKUP)]
    answers += [client.draft("case/result"), client.draft("case/check")]
    answers += [client.ask("case/text", case=MARKUP, headers={"Accept": "text/html"})]
    answers += [
        client.ask("case/pick", {"place": CONTROL, "pointer": "'table.csv'"}, case="case.toml")
    ]
    answers += [client.ask("case/changes", {"revision": ""}, case="case.toml")]
    for answer in answers:
        assert "<img src=x" in answer.text
        assert not re.search(b"<img src=x|<i>|<b>name", answer.data)
    assert client.ask("case/text", case=MARKUP).headers["Content-Type"].startswith("text/plain")


def test_the_laboratorys_approved_plugins_and_wording_apply(serve, folder):
    origin = ec.installed().origin("glass.seheult")
    reworded = {"evidence_core/lr_statement.jinja": "Our own words: {{ ratio }}."}
    client = serve(folder, ec.Laboratory(approved={"glass": origin.version}, templates=reworded))
    assert "Our own words: about 110." in client.draft("case/result").text
    offered = client.ask("new").text
    assert ("glass.seheult" in offered, "fire.opinion" in offered) == (True, False)
    assert "does not approve" in client.ask("new", form={"model": "fire.opinion", "name": "a"}).text
    assert "does not approve" in serve(folder, ec.Laboratory(approved={})).draft("case/check").text
