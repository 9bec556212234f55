import os

import pytest

from tests.support.connect_server import open_connect_session
from tests.support.paths import SHARED_DATA_DIRECTORY
from tests.support.sessions import create_test_builder


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """A local session with Delta, or with HIERARULES_TEST_MODE=connect a Spark Connect client of one."""
    session_factories = {"classic": open_classic_session, "connect": open_connect_session}
    mode = os.environ.get("HIERARULES_TEST_MODE", "classic")
    with session_factories[mode](tmp_path_factory.mktemp("warehouse")) as session:
        yield session


def open_classic_session(warehouse_directory):
    return create_test_builder(warehouse_directory).getOrCreate()


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA_DIRECTORY.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return SHARED_DATA_DIRECTORY
