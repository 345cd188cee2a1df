import os
import sys

import pytest

# The suite runs in two processes, which would otherwise each start a thread per core.
os.environ.setdefault("OMP_NUM_THREADS", "1")

try:
    from hypothesis import settings
except ImportError:  # a bare GPU node runs test_engines.py alone
    pass
else:
    settings.register_profile("seeded", derandomize=True, max_examples=25, deadline=None, database=None)
    settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _subnormal_numbers():
    """Training a policy turns them off for its process, which in a study ends there."""
    yield
    if torch := sys.modules.get("torch"):
        torch.set_flush_denormal(False)


def pytest_collection_modifyitems(items):
    """`make test` leaves out what runs whole studies or commands, and `make test-slow` runs that."""
    for item in items:
        if item.path.parent.name == "end_to_end":
            item.add_marker(pytest.mark.slow)
