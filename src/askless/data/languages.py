"""Finding the words of any script, and telling English from other languages."""

import re
from collections.abc import Container, Sequence

import pyarrow as pa
import pyarrow.compute as pc

# Thai, Lao, Tibetan, Burmese, Khmer, kana and Han, which put no spaces between words.
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"
# The accents and vowel signs of Latin, Hebrew, Arabic and Indian scripts, which \w leaves out.
_MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
_LETTERS_A_WORD = 3
_LONG_WORD = re.compile(r"[^\W\d_]{3,}|[^\W\d\0-\x7f]+")  # Or any other script's.
_N_JUDGED = 1_000  # Texts, and characters of each.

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


def foreign_share(texts: Sequence[str], english: Container[str]) -> float:
    """Return the share of texts, in lower case, in which most words are not `english` ones."""
    judged = texts[:: 1 + len(texts) // _N_JUDGED]
    words = [_LONG_WORD.findall(text[:_N_JUDGED]) for text in judged]
    are_foreign = [sum(w in english for w in each) < len(each) / 2 for each in words if each]
    return sum(are_foreign) / max(1, len(are_foreign))
