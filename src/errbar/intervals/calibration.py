"""A conservative interval for expected calibration error, which noise biases upward."""

import numpy as np

from errbar.arrays import Array
from errbar.intervals.spread import Ends


def noise_floor(variances: Array) -> Array:
    """About what a perfectly calibrated model would show, from each bin's variance."""
    return 0.8 * np.sqrt(variances).sum(axis=-1)


def calibration_interval(error: Array, variances: Array, quantile: Array | float) -> Ends:
    """The lower end also gives up the noise floor."""
    arm = quantile * np.sqrt(variances.sum(axis=-1))
    return error - np.maximum(noise_floor(variances) + 0.6 * arm, arm), error + arm
