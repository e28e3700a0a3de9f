"""A file system may refuse flock."""

import errno
import fcntl
import os

import pytest
from pgmpy.base import DAG

from pgmpy_superstructure import export_network


@pytest.fixture(params=[errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP])
def refused(request, monkeypatch):
    def refuse(*arguments):
        raise OSError(request.param, os.strerror(request.param))

    monkeypatch.setattr(fcntl, "flock", refuse)


def test_files_are_written_all_the_same(refused, tmp_path):
    export_network(DAG([("a", "b")]), tmp_path / "network.txt")
    assert {path.name for path in tmp_path.iterdir()} == {"network.txt", ".superstructure.sha256"}
    assert (tmp_path / "network.txt").read_text().strip() == "[a][b|a]"
