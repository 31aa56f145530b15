import pytest
import simjoin


@pytest.fixture(scope="session")
def engine():
    return simjoin.Engine("cpu")
