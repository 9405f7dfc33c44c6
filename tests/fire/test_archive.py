import mmap
import os

import numpy as np

from evidence_fire_debris.ensemble.archive import read_archive, write_archive


def test_an_archive_opens_where_mapping_moves_the_position_as_on_windows(tmp_path, monkeypatch):
    def as_on_windows(descriptor, *arguments, **named):
        os.lseek(descriptor, 0, os.SEEK_SET)
        return mapping(descriptor, *arguments, **named)

    mapping = mmap.mmap
    monkeypatch.setattr(mmap, "mmap", as_on_windows)
    arrays = {"a": np.arange(5000.0), "b": np.arange(900)}
    # The fault shows where an array starts near the end of what was read ahead with the header.
    for length in range(0, 9000, 500):
        with (path := tmp_path / str(length)).open("wb") as stream:
            write_archive(stream, header := {"text": "x" * length}, arrays)
        np.testing.assert_equal(read_archive(path), (header, arrays))
