import pandas as pd
import pytest

import evidence_core as ec
from toy_models import Spectral


@pytest.mark.parametrize("use", [ec.evaluate_inputs, ec.batch])
def test_only_an_approved_file_is_used(use, tmp_path):
    def run(weights):
        inputs = {"spectrum": [3.0], "weights": weights}
        if use is ec.batch:
            return use(Spectral(), {"spectrum": [1]}, inputs=inputs, laboratory=laboratory)
        return use(Spectral(), inputs, laboratory=laboratory)

    path = tmp_path / "weights.csv"
    path.write_text("weight\n2\n1\n")
    laboratory = ec.Laboratory(approved_files={"weights": (ec.sha256_of(path),)})
    assert run({"file": path}) is not None
    with pytest.raises(ec.InputError, match="only certain files"):
        run(pd.read_csv(path))
    path.write_text("weight\n3\n1\n")
    with pytest.raises(ec.InputError, match=r"inputs\.weights: the laboratory does not approve"):
        run(path)


def test_the_laboratorys_encoding_applies_from_python(toys, tmp_path):
    head = '[[evaluation]]\nmodel = "toy.shares"\ntitle = "Szkło"\n'
    (tmp_path / "case.toml").write_bytes(
        f"{head}inputs = {{count=2, p0=0.6, p1=0.3}}".encode("cp1250")
    )
    (result,) = ec.evaluate(tmp_path / "case.toml", ec.Laboratory(encoding="cp1250"))
    assert result.request.title == "Szkło"
