import os

import pytest

import evidence_core as ec
from evidence_core.tables import read_table


@pytest.fixture
def folders(tmp_path):
    for name in ("cases", "cases-other", "reference"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "values.csv").write_text("x\n1\n2\n")
    with ec.confined_to(tmp_path / "cases", [tmp_path / "reference"]):
        yield tmp_path


def link(path, target):
    try:
        path.symlink_to(target)
    except OSError:
        pytest.skip("this user cannot make links")


def test_the_folders_can_be_read_and_only_the_first_written(folders):
    assert len(read_table(folders / "cases/../reference/values.csv")) == 2
    ec.write_file(folders / "cases/new/file.txt", "text")
    with pytest.raises(ec.InputError, match="outside the folders whose files may be written"):
        ec.write_file(folders / "reference/file.txt", "text")
    with pytest.raises(ec.InputError, match="outside"), ec.writing_folder(folders / "new"):
        pass
    assert os.listdir(folders / "reference") == ["values.csv"]  # noqa: PTH208


@pytest.mark.parametrize("name", ["values.csv", "absent.csv"])
def test_a_path_outside_is_refused_whether_or_not_it_exists(folders, name):
    reader = ec.InputReader(folders / "cases")
    for path in (f"../cases-other/{name}", str(folders / "cases-other" / name)):
        with pytest.raises(ec.InputError, match="lies outside"):
            reader.path(path)
    for read in (read_table, ec.sha256_of, ec.load_case):
        with pytest.raises(ec.InputError, match="lies outside"):
            read(folders / "cases-other" / name)


def test_a_link_counts_as_the_place_that_it_leads_to(folders):
    (folders / "cases/run.D").mkdir()
    link(folders / "cases/run.D/data.ms", folders / "cases-other/values.csv")
    link(folders / "cases/out", folders / "cases-other")
    link(folders / "cases/in.csv", folders / "reference/values.csv")
    reader = ec.InputReader(folders / "cases")
    for path in ("run.D", "out/values.csv", "out/../cases-other/values.csv"):
        with pytest.raises(ec.InputError, match="outside"):
            reader.path(path)
    with pytest.raises(ec.InputError, match="outside"):
        ec.write_file(folders / "cases/out/new.txt", "text")
    assert len(reader.table("in.csv")) == 2


def test_a_record_names_no_data_folder(tmp_path):
    (tmp_path / "lab.toml").write_text('data_folders = ["private-name"]')
    laboratory = ec.load_laboratory(tmp_path / "lab.toml")
    assert laboratory.data_folders == (tmp_path / "private-name",)
    record = ec.make_record(ec.new_case("glass.seheult", tmp_path), laboratory, draws=100)
    assert "private-name" not in record.to_json()
