from pathlib import Path

import pytest

from tests.support.pipeline_fixtures import client  # noqa: F401

EXPECTED_DIRECTORY = Path(__file__).with_name("expected")


@pytest.fixture
def assert_pinned():
    """Return a check that `actual_names` contains every line of `expected/<group>.txt`.

    Those files list what version 0.1.0 published or stored. Never change or remove a line; new names pass.
    """

    def assert_names_present(group, actual_names):
        lines = (EXPECTED_DIRECTORY / f"{group}.txt").read_text("utf-8").splitlines()
        expected_names = {line for line in lines if line and not line.startswith("#")}
        assert expected_names
        assert sorted(expected_names - set(actual_names)) == []

    return assert_names_present
