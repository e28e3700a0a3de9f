"""A file system may refuse flock."""

import errno
import fcntl
import os

import pytest
from internals import write_files


@pytest.fixture(params=[errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP])
def refused(request, monkeypatch):
    def refuse(*arguments):
        raise OSError(request.param, os.strerror(request.param))

    monkeypatch.setattr(fcntl, "flock", refuse)


def test_files_are_written_all_the_same(refused, tmp_path):
    write_files(tmp_path, {"edges.csv": "from,to\n"})
    assert [path.name for path in tmp_path.iterdir()] == ["edges.csv"]
