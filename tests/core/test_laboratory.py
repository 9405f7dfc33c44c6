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


def test_a_laboratory_names_its_encoding(tmp_path, evidence, monkeypatch):
    lab, rows, out = tmp_path / "lab.toml", tmp_path / "rows.csv", tmp_path / "out.csv"
    lab.write_bytes('name = "Łódź"\nencoding = "Windows-1250"\n'.encode("cp1250"))
    assert (load_laboratory(lab).name, load_laboratory(lab).assumed_encoding) == ("Łódź", ())
    rows.write_bytes("sample,recovered\nŁyżka,1.5185\n".encode("cp1250"))
    evidence("new", "glass.seheult", tmp_path)
    batch = ["batch", "glass.seheult", rows, "--case", tmp_path / "case.toml"]
    assert "rows.csv is not Unicode" in evidence(*batch, "--out", out).err
    for command in ([*batch, "--lab", lab], ["glass", "group", rows]):
        run = evidence(*command, "--out", out, "--force")
        assert (run.code, run.err) == (0, "")
        assert "Łyżka" in out.read_text(encoding="utf-8")
        monkeypatch.setenv("EVIDENCE_LAB", str(lab))


def test_settings_say_when_their_own_encoding_was_assumed(tmp_path):
    (tmp_path / "lab.toml").write_bytes('name = "Müller"'.encode("cp1252"))
    laboratory = load_laboratory(tmp_path / "lab.toml")
    assert (laboratory.name, laboratory.assumed_encoding) == ("Müller", ("lab.toml",))


@pytest.mark.parametrize(
    "line",
    [
        'encoding = "ANSI-1"',
        'encoding = "rot13"',
        'encoding = "utf-32"',
        "encoding = true",
        'approved_files = { system = ["ab12"] }',
    ],
)
def test_an_encoding_or_a_hash_that_is_none_is_refused(tmp_path, line):
    (tmp_path / "lab.toml").write_text(line)
    with pytest.raises(InputError, match=f"lab.toml: {line.split()[0]}"):
        load_laboratory(tmp_path / "lab.toml")


def test_approved_files_are_hashes_in_lower_case(tmp_path):
    (tmp_path / "lab.toml").write_text(f'[approved_files]\nsystem = "{"AB" * 32}"')
    assert load_laboratory(tmp_path / "lab.toml").approved_files == {"system": ("ab" * 32,)}
