"""The comparison that all other tests rest on."""

import numpy as np
import pytest

from Harness.tensors import differences

RIGHT = np.float32([1, 0, 1e30, np.nan, np.inf])


def test_rounding_is_accepted():
    assert not differences([RIGHT * np.float32(1 + 1e-6)], [RIGHT], 1e-5)


@pytest.mark.parametrize(("index", "value"), [(0, 1.001), (1, np.nan), (3, 0), (4, -np.inf)])
def test_one_wrong_element_is_found(index, value):
    wrong = RIGHT.copy()
    wrong[index] = value
    (message,) = differences([RIGHT, wrong], [RIGHT, RIGHT], 1e-5)
    assert message.startswith("output 1: 1 of 5")


def test_count_shape_type_and_integers_must_be_equal():
    for wrong in ([], [RIGHT, RIGHT], [RIGHT[None]], [RIGHT.astype(np.float64)]):
        assert differences(wrong, [RIGHT], 1e-5)
    assert differences([np.array(2**60 + 1)], [np.array(2**60)], 1e-5)
