"""What both classifiers check in their rows, their labels and the estimators that they are lent."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone, is_regressor
from sklearn.utils import InputTags, get_tags
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from askless.arrays import Ints
from askless.data import frames
from askless.data.pool import Pool, load
from askless.errors import InputError
from askless.log.classes import UNSURE, is_blank


class Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    def predict(self, X: Any) -> NDArray[Any]:
        """Return each row's likeliest class."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy on the rows that `y` labels."""
        predicted = self.predict(X)
        rows, known = labelled(y, len(predicted))
        weights = None if sample_weight is None else np.asarray(sample_weight)[rows]
        return float(np.average(predicted[rows] == known, weights=weights))

    def _as_fitted(self, X: Any) -> Any:
        """Pick a frame's columns by name, so that their order and any others do not matter."""
        check_is_fitted(self, "held_out_errors_")
        names = list(getattr(self, "feature_names_in_", []))
        is_frame = hasattr(X, "dtypes") and hasattr(X, "columns")
        return X[names] if names and is_frame and set(names) <= set(X.columns) else X

    def _load(self, X: Any, *, reset: bool) -> Pool:
        """With `reset`, note the width and the names of `X`. Without, insist on them."""
        if frames.is_lazy(X):
            raise InputError("An estimator takes rows in memory. Pass X.compute(), or part of it.")
        table, is_frame = X, hasattr(X, "columns")
        if not is_frame and not sparse.issparse(X):
            table = X = np.asarray(X, object if isinstance(X, list | tuple) else None)
            if X.ndim == 0 or (X.size and isinstance(X[0], Mapping)):
                raise InputError("X is not a table. Pass a frame, a matrix or a list of texts.")
            if X.ndim == 1 and any(isinstance(item, str) for item in X):
                table = X[:, None]
        try:
            if not is_frame:
                check_array(table, accept_sparse=True, dtype=None, ensure_all_finite=False)
            validate_data(self, table, reset=reset, skip_check_array=True)
        except ValueError as error:
            raise InputError(str(error)) from None
        if 0 in X.shape:
            raise InputError(f"X has shape {X.shape}. Pass at least one row and one column.")
        return load(X)


def labelled(y: Any, n_rows: int) -> tuple[Ints, NDArray[Any]]:
    """Return the rows that have a label, and those labels."""
    if y is None:
        raise InputError("This requires y to be passed, but the target y is None. Pass the labels.")
    # By way of a list, since an array would turn whole numbers into floats, or NaN into "nan".
    y = y.to_list() if hasattr(y, "to_list") else y.tolist() if np.ma.isMaskedArray(y) else y
    y = np.asarray(y, object if isinstance(y, Sequence) else None)
    if y.shape not in ((n_rows,), (n_rows, 1)):
        raise InputError(f"X has {n_rows:,} rows and y has shape {y.shape}. Pass one label a row.")
    values = column_or_1d(y, warn=True).tolist()
    rows = np.flatnonzero([value is not UNSURE and not is_blank(value) for value in values])
    known = [values[row] for row in rows]
    if not known:
        raise InputError("No row has a label. Label at least one row of each class.")
    if len({isinstance(label, str) for label in known}) > 1:
        raise InputError(
            "The labels mix text and numbers. Give them one type, and None for an unlabelled row."
        )
    if any(isinstance(label, float | np.floating) and not label.is_integer() for label in known):
        raise InputError("The labels are continuous. Round them, or group them into classes.")
    return rows, np.array(known)


def require_classifier(estimator: Any) -> None:
    if isinstance(estimator, type) or not all(hasattr(estimator, m) for m in ("fit", "predict")):
        raise InputError(
            f"{estimator!r} cannot fit and predict. Pass an estimator, such as MultinomialNB()."
        )
    if not hasattr(estimator, "get_params"):
        name = type(estimator).__name__
        raise InputError(f"{name} cannot be copied. Derive it from sklearn.base.BaseEstimator.")
    if has_tags(estimator) and is_regressor(estimator):
        raise InputError(f"{estimator!r} predicts numbers. Pass a classifier.")


def adopted(estimator: Any, classes: NDArray[Any]) -> Any:
    """Return a copy of the user's estimator that is ready for classes numbered from 0."""
    require_classifier(estimator)
    estimator, codes = clone(estimator), {label: i for i, label in enumerate(classes.tolist())}
    for name, weights in estimator.get_params().items():
        if name.endswith("class_weight") and isinstance(weights, dict):
            coded = {codes[label]: weights[label] for label in weights if label in codes}
            if len(coded) < min(len(weights), len(codes)):
                raise InputError(f"{name} is {weights}. Use the classes of y: {list(codes)}.")
            estimator.set_params(**{name: coded})
    return estimator


def has_tags(estimator: Any) -> bool:
    return hasattr(type(estimator), "__sklearn_tags__")


def takes(estimator: Any) -> InputTags:
    return get_tags(estimator).input_tags if has_tags(estimator) else InputTags()


@contextmanager
def noting(note: str | None) -> Iterator[None]:
    """Let the user's estimator fail with its own error, and add how it was being used."""
    try:
        yield
    except Exception as error:
        if note:
            error.add_note(note)
        raise
