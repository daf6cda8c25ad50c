"""From the model's own doubt about a label to the chance that it is wrong.

With z the log-odds of the doubt, the chance is expit(z + g(z)). The correction g is a Gaussian
process, fitted by Laplace's method to predictions that were recorded before their answers came.
Its prior is loosest for the surest rows, about which a model's own word is worth least.
"""

import numpy as np
from scipy.special import expit, logit

from askless.arrays import Floats, Mask

_LEAST_DOUBT = 0.001  # Some labels are wrong however sure the model is.
_LOGITS = np.linspace(logit(_LEAST_DOUBT), 3, 24)
_SPREAD = np.interp(_LOGITS, [-6, -3, 0], [1.2, 0.7, 0.4])
_PRIOR_PRECISION = np.linalg.inv(
    np.outer(_SPREAD, _SPREAD) * np.exp(-np.abs(_LOGITS[:, None] - _LOGITS) / 4)
)


class Calibration:
    """The correction that a weighted record of doubts and outcomes calls for."""

    def __init__(self, doubt: Floats, wrong: Mask, weight: Floats) -> None:
        bins = np.searchsorted((_LOGITS[1:] + _LOGITS[:-1]) / 2, _logit(doubt))
        n_seen = np.bincount(bins, weight, len(_LOGITS))
        n_wrong = np.bincount(bins, weight * wrong, len(_LOGITS))

        correction = np.zeros(len(_LOGITS))
        for _ in range(50):  # Newton steps, none longer than 1.
            chance = expit(_LOGITS + correction)
            covariance = np.linalg.inv(_PRIOR_PRECISION + np.diag(n_seen * chance * (1 - chance)))
            step = covariance @ (n_wrong - n_seen * chance - _PRIOR_PRECISION @ correction)
            size = np.abs(step).max()
            correction += step / max(1, size)
            if size < 0.01:
                break
        self._correction, self._spread = correction, np.sqrt(np.diag(covariance))

    def risk(self, doubt: Floats, hope: float = 0) -> Floats:
        """Return each label's chance of being wrong, `hope` standard deviations too low."""
        logits = _logit(doubt)
        correction = np.interp(logits, _LOGITS, self._correction - hope * self._spread)
        return np.asarray(expit(logits + correction))


def _logit(doubt: Floats) -> Floats:
    return np.asarray(logit(_LEAST_DOUBT + (1 - 2 * _LEAST_DOUBT) * doubt))
