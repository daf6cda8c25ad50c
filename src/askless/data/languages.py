"""Finding the words of any script."""

import pyarrow as pa
import pyarrow.compute as pc

# Thai, Lao, Tibetan, Burmese, Khmer, kana and Han, which put no spaces between words.
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"
# The accents and vowel signs of Latin, Hebrew, Arabic and Indian scripts, which \w leaves out.
_MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
_LETTERS_A_WORD = 3

# A word or, where words are not set apart, a character. Pairs of those stand in for words.
WORD = rf"[{_UNSPACED}]|(?:[^\W{_UNSPACED}]+|[{_MARKS}])+"


def mean_words(texts: pa.Array) -> float:
    """Return about how many words a text has, if single spaces part them.

    >>> mean_words(pa.array(["the parcel is late", "我的包裹还没有送到"]))
    4.0
    """
    n_words = 1 + pc.mean(pc.count_substring(texts, " ")).as_py()
    if not pc.all(pc.string_is_ascii(texts)).as_py():
        unspaced = pc.count_substring_regex(texts, f"[{_UNSPACED}]{{{_LETTERS_A_WORD}}}")
        n_words += pc.mean(unspaced).as_py()
    return float(n_words)
