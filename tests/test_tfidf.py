"""The quick TF-IDF, against scikit-learn's."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

from askless.data import tfidf

TEXTS = st.lists(st.text("abAé包裹,' \n\xa0", max_size=12), min_size=1, max_size=8)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(TEXTS, TEXTS)
def test_it_gives_what_scikit_learn_gives(fitted_on, texts):
    fitted_on = [*fitted_on, ".", "."]
    kinds = (
        {"token_pattern": tfidf.TOKEN.pattern, "ngram_range": (1, 2)},
        {"analyzer": "char_wb", "ngram_range": (3, 4)},
    )
    slow = [TfidfVectorizer(sublinear_tf=True, min_df=2, **x).fit(fitted_on) for x in kinds]

    quick = tfidf.Tfidf(fitted_on)

    for some in (fitted_on, texts):
        expected = normalize(np.hstack([each.transform(some).toarray() for each in slow]))
        np.testing.assert_allclose(quick(some).toarray(), expected, atol=1e-6)


def test_only_the_commonest_terms_are_kept(monkeypatch):
    monkeypatch.setattr(tfidf, "_MAX_TERMS", 1)

    rows = tfidf.Tfidf(["a", "a", "b", "b", "b"])(["a", "b"])

    np.testing.assert_allclose(rows.toarray(), [[0, 0], [0.5**0.5] * 2], atol=1e-6)
