"""Words and sentences in any script, including those that are written without spaces."""

import json
import re
import unicodedata

_THAI_TO_KHMER = "\u0e00-\u109f\u1780-\u17ff"
_KANA_AND_HAN = "\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_UNSPACED = _THAI_TO_KHMER + _KANA_AND_HAN
# Python's \w lacks the vowel signs and accents that are written onto a letter.
_SIGNS = "".join(sign for sign in map(chr, range(0x300, 0x2000)) if unicodedata.category(sign)[0] == "M")
_SPACED_LETTER = rf"[^\W_{_UNSPACED}]"

WORD = re.compile(rf"{_SPACED_LETTER}+(?:[{_SIGNS}]+{_SPACED_LETTER}*)*|[^\W_][{_SIGNS}]*")
"""Where a script has no spaces, it matches one character."""
TOKEN = re.compile(rf"{WORD.pattern}|\S")
"""A word, or any other visible character."""
FULL_STOPS = ".!?…。！？｡؟۔।॥။។።"

_CLOSING = "\"'”’»」』）)*_"
_SENTENCE_END = re.compile(
    rf"[.!?…][{_CLOSING}]*(?=\s)|[{FULL_STOPS[4:]}]+[{_CLOSING}]*|\n"
    rf"|(?<=[{_THAI_TO_KHMER}]) (?=[{_THAI_TO_KHMER}])"
    # A heading such as "Question:" stands apart from the sentence that it introduces.
    r"|:(?=(?: +\S+){4})|：(?=\S{8})"
)
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_ESCAPED = re.compile(r"(?<!\\)(?:\\u(?!00[0-7])[0-9a-fA-F]{4})+")


def folded(word: str) -> str:
    """The same whatever its case, width or way of composing accents."""
    return unicodedata.normalize("NFKC", word).casefold()


def length_in_words(text: str) -> float:
    """Two characters of a script without spaces count as one word."""
    return sum(0.5 if _IS_UNSPACED.match(word) else 1 for word in WORD.findall(text))


def split_sentences(text: str) -> list[str]:
    """Joined again, they are the text. A line break ends a sentence too."""
    ends = [found.end() for found in _SENTENCE_END.finditer(text)]
    return [text[start:end] for start, end in zip([0, *ends], [*ends, len(text)], strict=True)]


def single_spaced(text: str) -> str:
    return " ".join(text.split())


def sentences(text: str) -> set[str]:
    return set(map(single_spaced, split_sentences(text))) - {""}


def unescaped(text: str) -> str:
    """With the letters that JSON's \\uXXXX stands for, as some models write them in tool calls."""
    return _ESCAPED.sub(lambda found: json.loads(f'"{found[0]}"').encode(errors="replace").decode(), text)
