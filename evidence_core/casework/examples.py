"""Each model's example, as a commented case file."""

import textwrap
import weakref
from pathlib import Path
from tempfile import TemporaryDirectory

import attrs

from evidence_core.casework.cases import FORMAT_VERSION, Request, load_case
from evidence_core.casework.evaluation import Evaluation, evaluate_request
from evidence_core.contract.inputs import Input
from evidence_core.contract.model import Model
from evidence_core.files import PathLike, inline_toml, require_free, writing_folder
from evidence_core.json_values import plain
from evidence_core.registry import installed

CASE_FILE = "case.toml"
#: A report stays a draft while any assumption has this as its source.
EXAMPLE_SOURCE = "example"

_HEAD = f"""\
format_version = {FORMAT_VERSION}

# A report is marked DRAFT until these placeholders and the sources below are filled in.
[case]
reference = "[reference]"
laboratory = "[laboratory]"
customer = "[customer]"
examiner = "[examiner]"
authorised_by = "[who authorised the report]"
dates = ["[date received]", "[date examined]"]
items = ["[items examined]"]
circumstances = "[the information relied on]"
"""
_UNCERTAINTY = """\
# To replace the model's default uncertainty of an input in the audit, give it one of
# { sd = 0.1 }, { relative = 0.1 }, { factor = 1.5 } or { low = 1, high = 2 };
# for a probability, { successes = 3, trials = 20 }; for a category, { misclassification = 0.02 }.
# { sd = 0 } holds it fixed.
[evaluation.uncertainty]
"""


def new_case(
    model: str | Model, folder: PathLike, force: bool = False, *, empty: bool = False
) -> Path:
    """Write a model's example case and its files, or an `empty` case. Returns the file's path."""
    model = installed().model(model) if isinstance(model, str) else model
    require_free(Path(folder) / CASE_FILE, force)
    with writing_folder(folder, force) as scratch:
        if empty:
            text = f"format_version = {FORMAT_VERSION}\n\n[case]\n\n[[evaluation]]\n"
            text += f"model = {inline_toml(model.name)}\n"
        else:
            model.write_example_files(scratch)
            text = _case_text(model)
        (scratch / CASE_FILE).write_text(text, encoding="utf-8")
    return Path(folder) / CASE_FILE


def evaluate_example(model: Model, folder: Path | None = None) -> Evaluation:
    """Evaluate a model's example, whose files are written to `folder` or to a temporary one."""
    if folder is None:
        scratch = TemporaryDirectory(ignore_cleanup_errors=True)
        evaluation = evaluate_example(model, Path(scratch.name))
        # The files must last as long as the evaluation, which may map or hash them.
        weakref.finalize(evaluation.prepared.reader, scratch.cleanup)
        return evaluation
    return evaluate_request(example_request(model, folder), model=model)


def example_request(model: Model, folder: Path) -> Request:
    """Write a model's example to a folder, and read it back."""
    request = load_case(new_case(model, folder)).requests[0]
    return attrs.evolve(request, place=f"the example of {model.name}")


def _case_text(model: Model) -> str:
    lines = [
        *_comment(f"{model.title}. The figures are an example, and come from no real case."),
        f"# `evidence models {model.name}` says what each input takes.",
        _HEAD,
        "[[evaluation]]",
        f"model = {inline_toml(model.name)}",
        "# Optional, in your own words: title, prosecution, defence, conclusion.",
        "",
        "[evaluation.inputs]",
    ]
    declared = model.declared
    for name, value in model.example.items():
        lines += _comment(_explained(declared[name])) if name in declared else []
        lines.append(f"{name} = {inline_toml(plain(value))}")
    if optional := [declared[name] for name in declared if name not in model.example]:
        lines += ["", "# Other inputs:"]
        lines += [line for one in optional for line in _comment(f"{one.name}: {_explained(one)}")]
    lines += [
        "",
        "# Where each assumption came from. The report prints it.",
        "[evaluation.sources]",
    ]
    lines += [
        f"{name} = {inline_toml(EXAMPLE_SOURCE)}"
        for name in model.example
        if name in declared and declared[name].role != "measurement"
    ]
    return "\n".join([*lines, "", _UNCERTAINTY])


def _explained(declared: Input) -> str:
    unit = f", in {declared.unit}" if declared.unit else ""
    return f"{declared.meaning}{unit} ({declared.role})"


def _comment(text: str) -> list[str]:
    return textwrap.wrap(text, 100, initial_indent="# ", subsequent_indent="# ")
