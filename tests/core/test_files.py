import errno
import hashlib
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from threading import Barrier

import pytest

from evidence_core import InputError, InputReader
from evidence_core.files import (
    assumed_encodings,
    explained,
    protecting_files,
    read_text,
    read_toml,
    require_free,
    sha256_of,
    text_encoding,
    write_file,
    writing,
    writing_folder,
)


def test_a_file_is_replaced_only_by_force(tmp_path):
    write_file(tmp_path / "out.txt", "first")
    with pytest.raises(InputError, match="--force"):
        write_file(tmp_path / "out.txt", "second")
    assert (tmp_path / "out.txt").read_text() == "first"
    write_file(tmp_path / "out.txt", "second", force=True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["second"]


@pytest.mark.parametrize(
    ("fault", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space"), InputError)],
)
def test_a_failure_harms_no_earlier_output(tmp_path, fault, raised):
    write_file(tmp_path / "out.txt", "earlier")
    with pytest.raises(raised), writing(tmp_path / "out.txt", force=True) as scratch:
        scratch.write_text("half")
        raise fault
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_being_killed_harms_no_earlier_output(tmp_path):
    write_file(tmp_path / "out.txt", "earlier")
    script = (
        "import os; from evidence_core.files import writing\n"
        "with writing('out.txt', True) as scratch: scratch.write_text('half'); os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 9
    assert [path.read_text() for path in tmp_path.glob("[!.]*")] == ["earlier"]


def test_a_folder_gets_all_its_files_or_none(tmp_path):
    write_file(tmp_path / "b.txt", "earlier")
    with pytest.raises(InputError, match=r"b\.txt"), writing_folder(tmp_path) as scratch:
        (scratch / "a.txt").write_text("new")
        (scratch / "b.txt").write_text("new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    ["", "±", "§ 12 ±\n" + "1.5,2\n" * 500, "# coding: cp1252 é", "1.518 ± 0.001 °C, Müller\n"],
)
def test_text_comes_back_as_typed(tmp_path, text, encoding):
    (tmp_path / "text").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "text", 10_000) == text


def test_hashes_follow_content_and_names(tmp_path):
    write_file(tmp_path / "run" / "a", "data")
    assert sha256_of(tmp_path / "run" / "a") == hashlib.sha256(b"data").hexdigest()
    before = sha256_of(tmp_path / "run")
    (tmp_path / "run" / "a").rename(tmp_path / "run" / "b")
    assert sha256_of(tmp_path / "run") != before


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("Windows-1250", "Šťastný, Łódź, Őrs"),
        ("Windows-1251", "Иванова № 3"),
        ("cp1253", "Παπαδόπουλος"),
        ("Windows-1254", "Şahin, Doğan"),
        ("Windows-1257", "Žemaitė, Bērziņš"),
        ("latin-1", "Müller"),
        ("cp932", "山田 表"),
        ("gbk", "王伟"),
    ],
)
def test_a_named_encoding_is_used_only_for_what_is_not_unicode(tmp_path, encoding, text):
    for saved_as in (encoding, "utf-8", "utf-8-sig", "utf-16"):
        for content in (text, f"a = '{text}'\n" + "1,2\n" * 300):
            (tmp_path / "text").write_bytes(content.encode(saved_as))
            with text_encoding(encoding), assumed_encodings() as assumed:
                assert read_text(tmp_path / "text", 10_000) == content
            assert not assumed


def test_an_assumed_encoding_is_noted(tmp_path):
    contents = {"ascii": b"a", "unicode": "ż".encode(), "other": "Łódz".encode("cp1250")}
    with assumed_encodings() as outer, assumed_encodings() as inner:
        for name, content in contents.items():
            (tmp_path / name).write_bytes(content)
            read_text(tmp_path / name, 100)
    assert outer == inner == ["other"]


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        (r'file = "C:\Users\me\a.csv"', "forward slashes"),
        (r'file = "data\control.csv"', "forward slashes"),
        ("a\u00a0= 1", "no-break space"),
        ("a = \u201cx\u201d", "curly"),
        ("a = 1,5", "decimal point"),
    ],
)
def test_a_slip_in_toml_is_explained(tmp_path, line, advice):
    write_file(tmp_path / "case.toml", f"# A case\r\n{line}\r\n")
    with pytest.raises(InputError, match=f"line 2.*{advice}"):
        read_toml(tmp_path / "case.toml")


def test_a_backslash_that_toml_took_for_an_escape_is_explained(tmp_path):
    write_file(tmp_path / "case.toml", r"""a = "data\new.csv" """ + "\n" + r"b = 'data\new.csv'")
    write_file(tmp_path / "data" / "new.csv", "ri")
    paths = read_toml(tmp_path / "case.toml")
    with pytest.raises(InputError, match="forward slashes"):
        InputReader(tmp_path).path(paths["a"])
    assert InputReader(tmp_path).path(paths["b"]) == tmp_path / "data" / "new.csv"


def other_name(source, way):
    other = source.with_name("other.csv")
    try:
        if way == "hard link":
            other.hardlink_to(source)
        elif way == "link":
            other.symlink_to(source)
        elif way == "linked folder":
            other.symlink_to(source.parent, target_is_directory=True)
            other /= source.name
        else:
            other = source.parent / ".." / source.parent.name / source.name
    except OSError:
        pass
    if not other.exists():
        pytest.skip("this account cannot make links")
    return other


@pytest.mark.parametrize("way", ["path", "hard link", "link", "linked folder"])
def test_an_input_is_never_replaced(tmp_path, way):
    write_file(source := tmp_path / "in.csv", "input")
    other = other_name(source, way)
    for read, written in [(source, other), (other, source)]:
        with protecting_files(), pytest.raises(InputError, match="also an input"):
            with explained(read):
                pass
            write_file(written, "output", force=True)
        with protecting_files(), pytest.raises(InputError, match="also an input"):
            require_free(written, force=True)
            InputReader(tmp_path).path(read)
    assert source.read_text() == "input"


def test_what_was_written_can_be_read_and_a_later_task_can_replace_it(tmp_path):
    write_file(tmp_path / "a", "1")
    with protecting_files():
        write_file(tmp_path / "a", "2", force=True)
        assert read_text(tmp_path / "a", 10) == "2"
    write_file(tmp_path / "a", "3", force=True)
    assert read_text(tmp_path / "a", 10) == "3"


def test_commands_keep_their_inputs(tmp_path, evidence):
    evidence("new", "glass.seheult", tmp_path)
    write_file(rows := tmp_path / "rows.csv", "recovered\n1.5185\n1.5186\n")
    for command in (
        ["batch", "glass.seheult", rows, "--case", tmp_path / "case.toml"],
        ["glass", "group", rows],
    ):
        run = evidence(*command, "--out", rows, "--force")
        assert run.code == 2
        assert "also an input" in run.err
    assert rows.read_text() == "recovered\n1.5185\n1.5186\n"


def test_of_writers_that_race_for_a_name_one_wins(tmp_path, monkeypatch):
    # All have found both names free before any goes on.
    barrier, fsync = Barrier(4), os.fsync
    monkeypatch.setattr(os, "fsync", lambda file: (fsync(file), barrier.wait(30)))

    def write(writer):
        with suppress(InputError):
            with writing_folder(tmp_path) as scratch:
                (scratch / "report").write_text(writer)
                (scratch / "record").write_text(writer)
            return writer

    with ThreadPoolExecutor(4) as pool:
        winners = list(filter(None, pool.map(write, "abcd")))
    assert len(winners) == 1
    assert [path.read_text() for path in tmp_path.iterdir()] == winners * 2


@pytest.mark.parametrize("turned_into", [None, TypeError])
def test_an_interrupt_that_a_library_swallows_still_stops_the_writing(tmp_path, turned_into):
    write_file(tmp_path / "out.txt", "earlier")
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt), writing(tmp_path / "out.txt", force=True) as scratch:
        with suppress(BaseException):
            signal.raise_signal(signal.SIGINT)
        scratch.write_text("half")
        if turned_into:
            raise turned_into
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler


def test_an_interrupt_does_not_part_files_that_belong_together(tmp_path, monkeypatch):
    replace = Path.replace
    monkeypatch.setattr(
        Path, "replace", lambda *p: (replace(*p), signal.raise_signal(signal.SIGINT))
    )
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt), writing_folder(tmp_path) as scratch:
        (scratch / "report").write_text("new")
        (scratch / "record").write_text("new")
    signal.signal(signal.SIGINT, before)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["new", "new"]


def test_a_file_that_windows_holds_open_is_refused_before_the_work(tmp_path, monkeypatch):
    def in_use(*_):
        raise PermissionError(errno.EACCES, "Access is denied")

    write_file(tmp_path / "out", "earlier")
    if sys.platform != "win32":
        monkeypatch.setattr(Path, "replace", in_use)
    with (tmp_path / "out").open(), pytest.raises(InputError, match="in use"):
        require_free(tmp_path / "out", force=True)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a named pipe")
def test_only_a_file_is_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match="name a file"):
        write_file(tmp_path / "pipe", "text", force=True)
