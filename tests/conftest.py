import gc

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=20, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    # After the imports that load BLAS. Test files run in parallel, a core each.
    threadpool_limits(1)
    # Or every collection of garbage would walk through all the modules and tests.
    gc.freeze()


@pytest.fixture(autouse=True, scope="session")
def private_home(tmp_path_factory):
    """No test touches the user's own cache or uploads."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GPSSM_HOME", str(tmp_path_factory.mktemp("home")))
        yield
