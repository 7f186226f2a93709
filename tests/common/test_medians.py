import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from apps.common.engine.arrays import medians


@given(arrays(float, array_shapes(min_dims=2, max_dims=3), elements=st.floats(-1e6, 1e6) | st.just(np.nan)))
def test_medians_are_numpys(values):
    np.testing.assert_allclose(medians(values), np.median(values, axis=0), atol=1e-300)
    np.testing.assert_allclose(medians(values, axis=1), np.median(values, axis=1), atol=1e-300)
