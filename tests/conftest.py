import contextlib
import io
import json
from importlib import metadata
from pathlib import Path

import attrs
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of public data and reference values, which is no part of the project."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the folder of public data and reference values is absent")
    return folder


@pytest.fixture(scope="session")
def scores_plugin():
    """An editable installation keeps the entry points that it was made with."""
    if "scores" not in metadata.entry_points(group="evidence").names:
        pytest.skip("this installation is older than the scores plugin; install the project again")


@attrs.frozen
class Run:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out, parse_constant=lambda token: pytest.fail(f"{token} in JSON"))


@pytest.fixture(scope="session")
def evidence():
    """Runs the `evidence` command in this process."""
    from evidence_core.cli import main

    def run(*arguments):
        out, err = io.StringIO(), io.StringIO()
        with (
            contextlib.redirect_stdout(out),
            contextlib.redirect_stderr(err),
            pytest.raises(SystemExit) as stop,
        ):
            main([str(argument) for argument in arguments])
        return Run(stop.value.code or 0, out.getvalue(), err.getvalue())

    return run
