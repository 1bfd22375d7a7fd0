import os
import random

import pytest


def pytest_sessionstart(session: pytest.Session) -> None:
    """SHOP_SEED replays one run's luck."""
    random.seed(os.environ.get("SHOP_SEED"))
