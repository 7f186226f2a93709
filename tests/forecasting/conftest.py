import pytest

from tests.forecasting.shifts import simulate

TRAINED_ROWS = 3000


@pytest.fixture(scope="session")
def shift():
    """A belt that passes its inward warning level whenever it runs empty."""
    return simulate(4000, seed=1, tension_kn=22)


@pytest.fixture(scope="session")
def trained(shift):
    from apps.forecasting.engine.fitting.forecaster import train

    return train(shift.series().part(0, TRAINED_ROWS), 30, unseen_load_cost=0.36)
