"""Reading files within a limit, hashing them, and writing them whole or not at all."""

import hashlib
import json
import os
import re
import shutil
import signal
import threading
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from types import FrameType
from typing import Any

import attrs

from evidence_core.errors import InputError

PathLike = str | os.PathLike[str]

MAX_TOML_BYTES = 10 * 2**20
ASSUMED_ENCODING = "Windows-1252"

_BACKSLASH_ADVICE = (
    "between double quotation marks a backslash has a meaning of its own, so write a path with "
    r"""forward slashes, as in "data/control.csv", or in single marks, as in 'data\control.csv'"""
)


@attrs.define
class _Task:
    """What one command or function has read, what it means to replace, and what stopped it."""

    inputs: set[Path] = attrs.Factory(set)
    to_replace: set[Path] = attrs.Factory(set)
    stop: BaseException | None = None
    publishing: bool = False

    def on_signal(self, handler: Callable[..., Any], number: int, frame: FrameType | None) -> None:
        try:
            handler(number, frame)
        except BaseException as stop:
            self.stop = stop
            if not self.publishing:
                raise

    def raise_if_stopped(self) -> None:
        if self.stop:
            raise self.stop from None


_task: ContextVar[_Task | None] = ContextVar("task", default=None)
_encoding: ContextVar[str | None] = ContextVar("encoding", default=None)
_assumed: ContextVar[tuple[list[str], ...]] = ContextVar("assumed", default=())
_permitted: ContextVar[Mapping[str, list[Path]] | None] = ContextVar("permitted", default=None)


@contextmanager
def confined_to(folder: PathLike, readable: Iterable[PathLike] = ()) -> Iterator[None]:
    """Inside this block, users' files are written only beneath `folder`, and read only there or
    beneath the `readable` folders. A link counts as the place that it leads to."""
    own = _spellings(folder)
    others = [place for each in readable for place in _spellings(each)]
    token = _permitted.set({"written": own, "read": own + others})
    try:
        yield
    finally:
        _permitted.reset(token)


def _spellings(path: PathLike) -> list[Path]:
    return [Path(spell(path)) for spell in (os.path.abspath, os.path.realpath)]


def require_permitted(path: PathLike, action: str = "read") -> None:
    """Refuse a path that `confined_to` rules out, whether or not anything is there."""
    if (permitted := _permitted.get()) is None:
        return
    # As it is typed first, since Windows would go to the network to follow \\host\share.
    for spell in (os.path.abspath, os.path.realpath):
        if not any(map(Path(spell(path)).is_relative_to, permitted[action])):
            raise InputError(f"{path}: lies outside the folders whose files may be {action} here")
    # An instrument's run can be a folder, whose files are opened by another's library.
    for entry in Path(path).rglob("*") if action == "read" and Path(path).is_dir() else ():
        if not any(map(Path(os.path.realpath(entry)).is_relative_to, permitted[action])):
            raise InputError(f"{entry}: leads outside the folders whose files may be read here")


@contextmanager
def protecting_files() -> Iterator[None]:
    """Inside this block no file that is read is replaced, and none at all after an interrupt.

    Every command runs inside one. Decorate with it a function that both reads and writes files.
    """
    with _joined_task():
        yield


@contextmanager
def _joined_task() -> Iterator[_Task]:
    with ExitStack() as stack:
        if (task := _task.get()) is None:
            task = _Task()
            stack.callback(_task.reset, _task.set(task))
            # A library's bare `except` can swallow the exception that a signal raises.
            for number in (signal.SIGINT, signal.SIGTERM):
                handler = signal.getsignal(number)
                if callable(handler) and threading.current_thread() is threading.main_thread():
                    stack.callback(signal.signal, number, handler)
                    signal.signal(number, partial(task.on_signal, handler))
        try:
            yield task
        except Exception:
            task.raise_if_stopped()
            raise


@contextmanager
def explained(path: PathLike, action: str = "read") -> Iterator[None]:
    """Turn the operating system's refusal into a message that names the file.

    Whatever opens a user's file does so inside this block, which also marks it as an input.
    """
    try:
        if action == "read":
            mark_as_input(path)
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot be {action}: {error.strerror or error}") from None


def mark_as_input(path: PathLike) -> None:
    """Keep the running command or function from replacing this file. Call it before reading."""
    require_permitted(path)
    if task := _task.get():
        task.inputs.add(Path(path).absolute())
        for output in task.to_replace:
            _require_distinct(output, Path(path))


def _require_distinct(output: Path, source: Path) -> None:
    try:
        # Some network drives give every file the number 0.
        same = output.samefile(source) and (
            output.stat().st_ino or output.resolve() == source.resolve()
        )
    except OSError:
        return
    if same:
        raise InputError(
            f"{output}: is also an input, and is never replaced; give the output another name"
        )


def portable_path(typed: str) -> str:
    """A path from a case or settings file, such that one written on Windows opens elsewhere."""
    if re.search(r"[\b\t\n\f\r]", typed):
        raise InputError(f"the path {typed!r} holds a control character: {_BACKSLASH_ADVICE}")
    return typed.replace("\\", "/")


def read_bytes(path: PathLike, limit: int) -> bytes:
    """A file's content, refused unread where it is longer than `limit` bytes."""
    with explained(path), Path(path).open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        # A pipe reports no size, so the read is bounded too.
        if size > limit or len(data := file.read((size or limit) + 1)) > limit:
            raise InputError(f"{path}: larger than the limit of {limit // 2**20:,} MiB")
    return data


@contextmanager
def text_encoding(name: str | None) -> Iterator[None]:
    """Inside this block, text that is not Unicode is in this encoding. With None it is assumed."""
    token = _encoding.set(name)
    try:
        yield
    finally:
        _encoding.reset(token)


def encoding_in_force() -> str | None:
    return _encoding.get()


@contextmanager
def assumed_encodings() -> Iterator[list[str]]:
    """A list that collects the names of the files read inside, whose encoding was only assumed."""
    names: list[str] = []
    token = _assumed.set((*_assumed.get(), names))
    try:
        yield names
    finally:
        _assumed.reset(token)


def read_text(path: PathLike, limit: int) -> str:
    """A text file in UTF-8, UTF-16, or else the encoding in force."""
    from charset_normalizer import from_bytes

    encoding = _encoding.get() or ASSUMED_ENCODING
    # With one character to judge by, the first encoding that fits is taken, and none is guessed.
    match = from_bytes(
        read_bytes(path, limit),
        steps=1,
        chunk_size=1,
        threshold=100,
        cp_isolation=["utf_8", "utf_16", encoding],
        preemptive_behaviour=False,
    ).best()
    if match is None:
        raise InputError(
            f"{path}: not a text file in Unicode or {encoding}; save it as UTF-8, "
            "or name its `encoding` in the laboratory's settings"
        )
    if "\0" in (text := str(match)):
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{path}: not a text file, as line {line} holds a NUL; save it as UTF-8")
    if not (_encoding.get() or match.encoding.startswith("utf") or text.isascii()):
        note_assumed_encoding(Path(path).name)
    return text


def note_assumed_encoding(name: str) -> None:
    for names in _assumed.get():
        if name not in names:
            names.append(name)


def read_toml(path: PathLike) -> dict[str, Any]:
    """The content of a TOML file."""
    return parse_toml(read_text(path, MAX_TOML_BYTES), path)


def parse_toml(text: str, place: object) -> dict[str, Any]:
    """The content of TOML text. A refusal starts with `place`, and advises on common slips."""
    text = re.sub("\r\n?", "\n", text)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        line = re.search(r"at line (\d+)", str(error))
        advice = _toml_advice(text.split("\n")[int(line[1]) - 1]) if line else ""
        raise InputError(f"{place}: not valid TOML: {error}{advice}") from None


def inline_toml(value: Any) -> str:
    """Plain data as one TOML value, on one line."""
    if isinstance(value, Mapping):
        keys = [key if re.fullmatch("[A-Za-z0-9_-]+", key) else inline_toml(key) for key in value]
        return f"{{ {', '.join(map('{} = {}'.format, keys, map(inline_toml, value.values())))} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(inline_toml, value))}]"
    if isinstance(value, str | bool):
        # JSON's escapes are TOML's too, but it leaves DEL as it is.
        return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
    return str(value)


def _toml_advice(line: str) -> str:
    advice = {
        r'"[^"]*\\': _BACKSLASH_ADVICE,
        "[\u00a0\u202f]": "the line holds a no-break space; type an ordinary one in its place",
        "[\u2018-\u201e]": 'the line holds curly quotation marks; type straight ones (")',
        r"=\s*-?\d+,\d": "write numbers with a decimal point",
        "^```": "delete this line, which only marks code in a manual",
    }
    return next((f"; {text}" for sign, text in advice.items() if re.search(sign, line)), "")


def sha256_of(path: PathLike) -> str:
    """The SHA-256 of a file, or of the names and contents of a folder's files."""
    path = Path(path)
    with explained(path):
        if path.is_dir():
            files = {p.relative_to(path).as_posix(): p for p in path.rglob("*") if p.is_file()}
            listing = "".join(f"{sha256_of(files[name])}  {name}\n" for name in sorted(files))
            return hashlib.sha256(listing.encode()).hexdigest()
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()


def require_free(path: PathLike, force: bool) -> None:
    """Refuse an output file that could not or must not be written. Call it before long work."""
    path = Path(path)
    require_permitted(path, "written")
    with explained(path, "written"), _joined_task() as task:
        if not os.path.lexists(path):
            return
        if path.exists() and not path.is_file():
            kind = "a folder" if path.is_dir() else "a device or a pipe"
            raise InputError(f"{path}: is {kind}; name a file")
        for source in task.inputs:
            _require_distinct(path, source)
        if not force:
            raise _exists_already(path)
        try:
            # This changes nothing, but fails on Windows while the file is open or mapped.
            path.replace(path)
        except PermissionError:
            raise InputError(
                f"{path}: cannot be replaced, as it is in use or protected; close whatever has it "
                "open or loaded, or give the output another name"
            ) from None
        task.to_replace.add(path)


@contextmanager
def writing(path: PathLike, force: bool = False) -> Iterator[Path]:
    """A scratch path to write to, which takes the place of `path` only on success."""
    path = Path(path)
    with explained(path, "written"), _joined_task() as task:
        require_free(path, force)
        with scratch_folder(path.parent) as folder:
            yield folder / path.name
            _publish({path: folder / path.name}, force, task)


@contextmanager
def writing_folder(path: PathLike, force: bool = False) -> Iterator[Path]:
    """A scratch folder to fill, whose files move into `path` only on success.

    Files already in `path` stay, and are replaced only when forced.
    """
    path = Path(path)
    parent = path if path.exists() else path.parent
    with explained(path, "written"), _joined_task() as task, scratch_folder(parent) as new:
        yield new
        files = sorted(file for file in new.rglob("*") if file.is_file())
        _publish({path / file.relative_to(new): file for file in files}, force, task)


def write_file(path: PathLike, content: bytes | str, force: bool = False) -> None:
    """Write a file whole or not at all. Text is saved as UTF-8."""
    with writing(path, force) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A hidden folder in `parent`, which is cleared away after the block."""
    # Beside the target, since a rename is atomic only within one file system.
    folder = parent / f".evidence-scratch-{os.urandom(6).hex()}"
    require_permitted(folder, "written")
    try:
        folder.mkdir(parents=True)
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _publish(scratch_of: Mapping[Path, Path], force: bool, task: _Task) -> None:
    """Move finished files to their names. An interrupt comes before all of them, or after."""
    for target, scratch in scratch_of.items():
        require_free(target, force)
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
    with ExitStack() as stack:
        stack.callback(setattr, task, "publishing", False)
        task.publishing = True
        task.raise_if_stopped()
        undo = stack.enter_context(ExitStack())
        for target in scratch_of:
            target.parent.mkdir(parents=True, exist_ok=True)
            if not force:
                _claim(target)
                undo.callback(target.unlink)
        for target, scratch in scratch_of.items():
            scratch.replace(target)
            task.to_replace.discard(target)
        undo.pop_all()
    task.raise_if_stopped()


def _claim(target: Path) -> None:
    """Of several processes that create one name in this way, exactly one succeeds."""
    try:
        target.touch(exist_ok=False)
    except FileExistsError:
        raise _exists_already(target) from None


def _exists_already(path: Path) -> InputError:
    return InputError(f"{path}: exists already; use --force to replace it")
