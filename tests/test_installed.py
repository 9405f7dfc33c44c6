"""The built wheel and a scaffolded plugin, in an environment of their own outside the checkout."""

import json
import os
import shutil
import site
import subprocess
import sysconfig
import venv
from pathlib import Path
from urllib.request import urlopen

import pytest

from installing import build_wheel, pip_install

ROOT = Path(__file__).parents[1]


class Environment:
    """A new virtual environment that borrows only third-party libraries from this one."""

    def __init__(self, folder):
        self.folder = folder
        venv.create(folder / "venv", symlinks=os.name != "nt")
        paths = sysconfig.get_paths("venv", {"base": folder / "venv", "platbase": folder / "venv"})
        self.scripts = paths["scripts"]
        # Python reads no .pth files in a folder added this way, so the checkout stays out of reach.
        Path(paths["purelib"], "libraries.pth").write_text("\n".join(site.getsitepackages()))

    def install(self, package):
        pip_install("--ignore-installed", package, python=shutil.which("python", path=self.scripts))

    def run(self, program, *arguments):
        command = [shutil.which(program, path=self.scripts), *arguments]
        result = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout


@pytest.fixture(scope="module")
def user(tmp_path_factory):
    environment = Environment(tmp_path_factory.mktemp("user"))
    environment.install(build_wheel(ROOT, environment.folder / "dist"))
    found = environment.run("python", "-c", "import evidence_core; print(evidence_core.__file__)")
    assert Path(found.strip()).is_relative_to(environment.folder)
    return environment


def test_a_scaffolded_plugin_gets_every_command(user):
    user.run("evidence", "plugin", "new", "fibre", "fibre")
    user.install(user.folder / "fibre")
    case = "fibre/case.toml"
    (result,) = json.loads(user.run("evidence", "evaluate", case, "--json"))["evaluations"]
    assert result["method"]["origin"]["distribution"] == "evidence-fibre"

    (user.folder / "rows.csv").write_text("recovered\n10.3\n")
    user.run("evidence", "batch", "fibre.match", "rows.csv", "--case", case, "--out", "lrs.csv")
    assert f"10.3,{result['log10_lr']}," in (user.folder / "lrs.csv").read_text()

    (audited,) = json.loads(user.run("evidence", "audit", case, "--json"))["evaluations"]
    assert 1 < audited["audit"]["measurement"]["distance_to_flip"] < 3
    user.run("evidence", "brittleness", "fibre.match", "--out", "brittleness")
    assert list((user.folder / "brittleness").glob("*.html"))
    user.run("evidence", "report", case, "--out", "report.pdf")
    user.run("evidence", "verify", "report.pdf")
    assert "11 passed" in user.run("python", "-m", "pytest", "-q", "-W", "error", "fibre")


def test_the_wheel_serves_the_workbench_with_a_new_plugins_pages(user):
    user.run("evidence", "plugin", "new", "paint", "paint")
    user.install(user.folder / "paint")
    command = [shutil.which("evidence", path=user.scripts), "serve", "paint", "--no-browser"]
    with subprocess.Popen(command, cwd=user.folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().split()[-1]
            static = ROOT / "plugins/evidence_workbench/static"
            expected = {f"static/{file.name}": file.read_bytes() for file in static.iterdir()}
            expected["case/inputs?case=case.toml"] = b"Standard deviation of a measurement"
            expected["state?case=case.toml"] = b"supports the prosecution"
            for path, content in expected.items():
                with urlopen(address + path) as page:
                    assert content in page.read()
        finally:
            server.terminate()


def test_a_plugin_that_raises_on_import_leaves_the_others_working(user):
    user.run("evidence", "plugin", "new", "faulty", "faulty")
    (user.folder / "faulty/evidence_faulty/__init__.py").write_text("raise OSError('no driver')")
    user.install(user.folder / "faulty")
    assert "faulty (evidence-faulty 0.1.0): OSError: no driver" in user.run("evidence", "models")
    user.run("evidence", "new", "score.calibrated", "score")
    assert "times more probable" in user.run("evidence", "evaluate", "score/case.toml")
