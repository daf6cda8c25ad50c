"""From the model's own doubt about a label to the chance that it is wrong.

With z the log-odds of the doubt, the chance is expit(z + g(z)). The correction g is a Gaussian
process, fitted by Laplace's method to predictions that were recorded before their answers came.
Its prior is loosest for the surest rows, about which a model's own word is worth least.
"""

import numpy as np
from scipy.special import expit, logit

from askless.arrays import Floats, Mask

LEAST_DOUBT = 0.001  # Some labels are wrong however sure the model is.
_N_BINS = 24
_MANY = 50_000
_ROUNDED = (np.arange(0x3F81, dtype=np.uint32) << 16 | 1 << 15).view(np.float32).clip(0, 1)


class Calibration:
    """The correction that a weighted record of doubts and outcomes calls for."""

    def __init__(
        self, doubt: Floats, wrong: Mask, weight: Floats, least: float = LEAST_DOUBT
    ) -> None:
        self._least = least
        self._logits = logits = np.linspace(logit(least), 3, _N_BINS)
        spread = np.interp(logits, [-6, -3, 0], [1.2, 0.7, 0.4])
        prior = np.outer(spread, spread) * np.exp(-np.abs(logits[:, None] - logits) / 4)
        precision = np.linalg.inv(prior)
        bins = np.searchsorted((logits[1:] + logits[:-1]) / 2, self._logit(doubt))
        n_seen = np.bincount(bins, weight, _N_BINS)
        n_wrong = np.bincount(bins, weight * wrong, _N_BINS)

        correction = np.zeros(_N_BINS)
        for _ in range(50):  # Newton steps, none longer than 1.
            chance = expit(logits + correction)
            covariance = np.linalg.inv(precision + np.diag(n_seen * chance * (1 - chance)))
            step = covariance @ (n_wrong - n_seen * chance - precision @ correction)
            size = np.abs(step).max()
            correction += step / max(1, size)
            if size < 0.01:
                break
        self._correction, self._spread = correction, np.sqrt(np.diag(covariance))

    def risk(self, doubt: Floats, hope: float = 0) -> Floats:
        """Return each label's chance of being wrong, `hope` standard deviations too low."""
        if len(doubt) > _MANY:  # A table is quicker: one entry for each float's leading 16 bits.
            leading = doubt.astype(np.float32, copy=False).view(np.uint32) >> 16
            return self.risk(_ROUNDED, hope).astype(np.float32).take(leading, mode="clip")
        logits = self._logit(doubt)
        correction = np.interp(logits, self._logits, self._correction - hope * self._spread)
        return np.asarray(expit(logits + correction))

    def _logit(self, doubt: Floats) -> Floats:
        return np.asarray(logit(self._least + (1 - LEAST_DOUBT - self._least) * doubt))
