"""The significance level of the report's findings, and the correction for multiple tests."""

import numpy as np

FALSE_ALARMS = 0.005  # the chance that a family of tests finds anything where there is nothing


def holm(p_values: np.ndarray) -> np.ndarray:
    """Adjust p-values for their number, under any dependence between the tests (Holm, 1979)."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)
