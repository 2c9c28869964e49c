"""The `linear` architecture's own way of counting n-grams."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from longtail.models.linear import fit_transform_by_word, transform_by_word

LETTERS = "abAΣσςİß😂' \t\n\u00a0\u2003\x1c"
TEXTS = ["".join(row) for row in np.random.default_rng(0).choice(list(LETTERS), (300, 30))]
OPTIONS = {"analyzer": "char_wb", "ngram_range": (1, 5), "min_df": 2, "sublinear_tf": True}
FITTED = TfidfVectorizer(**OPTIONS).fit(TEXTS)


def test_fitting_by_word_gives_scikit_learns_features():
    matrix = fit_transform_by_word(characters := TfidfVectorizer(**OPTIONS), TEXTS)
    assert list(characters.get_feature_names_out()) == list(FITTED.get_feature_names_out())
    for found in (matrix, characters.transform(TEXTS)):
        np.testing.assert_allclose(found.toarray(), FITTED.transform(TEXTS).toarray())


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text(LETTERS, max_size=40), min_size=1, max_size=5))
def test_counting_by_word_gives_scikit_learns_features(texts):
    found, wanted = transform_by_word(FITTED, texts), FITTED.transform(texts)
    np.testing.assert_array_equal(found.toarray(), wanted.toarray())
