import pytest

from evidence_core import InputError
from evidence_core.laboratory import Laboratory, load_laboratory

SCALE = 'name = "ours"\ntitle = "T"\nsource = "S"\nbands = [{ start = 1, label = "some" }]\n'


def loaded(folder, settings, files=()):
    for name, text in {"lab.toml": settings, **dict(files)}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return load_laboratory(folder / "lab.toml")


def test_no_file_and_an_empty_file_give_the_defaults(tmp_path):
    assert load_laboratory(None) == loaded(tmp_path, "") == Laboratory()


def test_files_are_read_from_beside_the_settings(tmp_path):
    settings = """
        name = "Läb"
        logo = 'art\\logo.png'
        scales = ["ours.toml"]
        profile = "us-federal"
        templates = "wording"
        verdict = { brittle_within = 2 }
        criteria = { max_cllr = 0.1 }
        approved = { glass = "0.1.0" }
    """
    templates = {"evidence_core/lr_statement.jinja": "Ours", "_macros.jinja": "Shared"}
    files = {"art/logo.png": "x", "ours.toml": SCALE}
    lab = loaded(tmp_path, settings, files | {f"wording/{n}": t for n, t in templates.items()})
    assert (lab.name, lab.logo, lab.scales[0].name) == ("Läb", b"x", "ours")
    assert (lab.profile, lab.templates) == ("us-federal", templates)
    assert (lab.verdict, lab.criteria) == ({"brittle_within": 2}, {"max_cllr": 0.1})
    assert lab.approved == {"glass": "0.1.0"}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ('nmae = "x"', "did you mean 'name'"),
        ("name = true", "name: must be text"),
        ('logo = "absent.png"', "logo: .*absent.png: cannot be read"),
        ('templates = "absent"', "templates: .*not a folder that holds"),
        ("verdict = { brittle = 1 }", r"\[verdict\]: unknown key 'brittle'"),
        ("verdict = { brittle_within = -1 }", "brittle_within must be"),
        ("criteria = { min_auc = 95 }", r"\[criteria\]: .*min_auc"),
        ("approved = { glass = 1.10 }", "approved: glass: must be a version in quotation marks"),
        ("format_version = 2", "format_version 1"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, settings, message):
    with pytest.raises(InputError, match=f"lab.toml: .*{message}"):
        loaded(tmp_path, settings)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("lr_statement.jinja", "folder named for the package"),
        ("evidence_core/lr_statment.jinja", "did you mean 'evidence_core/lr_statement.jinja'"),
    ],
)
def test_a_template_that_replaces_nothing_is_refused(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        loaded(tmp_path, 'templates = "wording"', {f"wording/{name}": ""})
