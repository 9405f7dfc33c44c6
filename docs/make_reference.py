"""Writes names.md from the docstrings of core's public names. A test holds it up to date."""

import ast
import importlib
import inspect
import re
import textwrap
from pathlib import Path

import evidence_core as ec

PAGE = Path(__file__).parent / "reference" / "names.md"
MODULES = ("", ".document", ".tables", ".validation", ".commands", ".laboratory", ".record")
HEAD = """\
# Reference of the public names

A plugin may import `evidence_core` and its six modules below; all other modules are private. An LR
is always passed as its base-10 logarithm. In a batch, the first axis of every array is the case.
`python docs/make_reference.py` writes this page from the docstrings.
"""


def public_names(module):
    own = [n for n, v in vars(module).items() if getattr(v, "__module__", "") == module.__name__]
    return [name for name in getattr(module, "__all__", own) if not name.startswith("_")]


def prose(text):
    return " ".join((text or "").split()).replace("|", "\\|")


def signature(node):
    for argument in ast.walk(node.args):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    arguments = re.sub(r"^(self|cls)(, )?", "", ast.unparse(node.args))
    is_property = any("property" in ast.unparse(each) for each in node.decorator_list)
    return node.name if is_property else f"{node.name}({arguments})"


def members(cls):
    """Each public member's group, spelling and description. A plain comment starts a group."""
    source = textwrap.dedent(inspect.getsource(cls))
    lines, group = source.splitlines(), ""
    for node in ast.parse(source).body[0].body:
        first = min(each.lineno for each in [node, *getattr(node, "decorator_list", [])])
        comments = re.search(r"(^ +#.*\n)*\Z", "\n".join([*lines[: first - 1], ""]), re.M)[0]
        group = " ".join(re.findall(r"# (.*)", comments)) or group
        if isinstance(node, ast.FunctionDef) and not node.name.startswith("_"):
            yield group, signature(node), prose(ast.get_docstring(node))
        elif isinstance(node, ast.AnnAssign) and not node.target.id.startswith("_"):
            yield group, node.target.id, prose(" ".join(re.findall(r"#: (.*)", comments)))


def model_tables():
    yield "\n## The members of `Model`\n\n" + prose(ec.Model.__doc__)
    last = None
    for group, name, text in members(ec.Model):
        if group != last:
            yield f"\n{group}\n\n| Member | Meaning |\n|---|---|"
        last = group
        yield f"| `{name}` | {text} |"


def row(name, value):
    node = ast.parse(inspect.getsource(inspect.unwrap(value))).body[0]
    text = prose(ast.get_docstring(node))
    if isinstance(node, ast.FunctionDef):
        return f"| `{signature(node)}` | {text} |"
    own = [] if value is ec.Model else [f"`{member}`" for _, member, _ in members(value)]
    return f"| `{name}` | {text}{f' It has {ec.listed(own, 99)}.' if own else ''} |"


def reference():
    lines = [HEAD.rstrip(), *model_tables()]
    for suffix in MODULES:
        module = importlib.import_module(f"evidence_core{suffix}")
        values = {name: getattr(module, name) for name in public_names(module)}
        described = {
            name: value
            for name, value in values.items()
            if (inspect.isclass(value) or inspect.isfunction(inspect.unwrap(value)))
            and value.__module__.startswith("evidence_core")
        }
        lines.append(f"\n## `{module.__name__}`\n\n| Name | Meaning |\n|---|---|")
        lines += [row(name, value) for name, value in described.items()]
        if rest := [f"`{name}`" for name in values if name not in described]:
            lines.append(f"\nConstants, names of types and modules: {', '.join(rest)}.")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
