import hashlib
import io
import json
import pickle
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import errbar as eb
from errbar.fit.model_file import load_model, save_model

FORMAT_1 = Path(__file__).with_name("format-1.errbar")


def test_format_1_always_opens_and_means_what_it_did(cli, tmp_path):
    (tmp_path / "new.csv").write_text("colour,size\nred,4\nblue,1\ngreen,3\n")
    done = cli("predict", FORMAT_1, tmp_path / "new.csv")
    table = pl.read_csv(io.StringIO(done.out))
    # The file has size / 2 at weight 1.5, blue at -1, red at 0.25, and an intercept of -2.
    logits = np.array([3 + 0.25 - 2, 0.75 - 1 - 2, 2.25 - 2])
    np.testing.assert_allclose(table["p_ripe"], 1 / (1 + np.exp(-logits)))
    assert table["pred"].to_list() == ["ripe", "raw", "ripe"]
    assert 'in 1 row, column "colour" holds a category' in done.err


def test_saving_loses_nothing(tmp_path):
    save_model(load_model(FORMAT_1), tmp_path / "again")
    before, after = (
        json.loads(x.read_text().split("\n")[1]) for x in (FORMAT_1, tmp_path / "again")
    )
    assert before | {"errbar": eb.__version__} == after


def test_any_cut_or_changed_byte_is_noticed(tmp_path):
    whole = FORMAT_1.read_bytes().rstrip()
    for at in range(len(whole)):
        for content in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            (tmp_path / "model").write_bytes(content)
            with pytest.raises(eb.InputError, match=r"damaged|not an errbar model"):
                load_model(tmp_path / "model")


def signed(**changes):
    body = json.dumps(json.loads(FORMAT_1.read_text().split("\n")[1]) | changes).encode()
    return b"errbar model format 1 sha256 %s\n%s" % (
        hashlib.sha256(body).hexdigest().encode(),
        body,
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"errbar model format 2 anything\n", "format 2, which is newer"),
        (pickle.dumps({"weights": 1}), "not an errbar model"),
        (signed(weights=[[1.0]]), "do not fit together"),
        (signed(scales=[0]), "do not fit together"),
        (signed(classes=["raw", None]), "do not fit together"),
        (signed(settings={"loss": "other"}), "damaged"),
        (signed(categories=[]), "damaged"),
    ],
    ids=range(7),
)
def test_other_files_are_refused(tmp_path, content, message):
    (tmp_path / "model").write_bytes(content)
    with pytest.raises(eb.InputError, match=message):
        load_model(tmp_path / "model")
