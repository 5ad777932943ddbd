"""Writes a text of any script with one set of digits and punctuation, by the characters' Unicode properties."""

import unicodedata
from collections.abc import Callable
from functools import partial

import regex

OTHER_SCRIPT = r"[^\P{L}\p{Latin}\p{Greek}]"
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(rf"[{_UNSPACED}]\p{{M}}*|[^\W{_UNSPACED}]+|[^\w\s.,;:!?'\"-]|(?<=\w)-(?![\w-])")
_BOLD = regex.compile(r"(?<![\w)])\*\*|\*\*(?![\w(-])|(?<!\w)__|__(?!\w)|`")
_folded = partial(unicodedata.normalize, "NFKC")
_REWRITES: dict[str, str | Callable[[regex.Match], str]] = {
    # These come first, since folding would make 2½ and 10² into other numbers.
    r"\p{Decomposition_Type=Fraction}": lambda sign: rf"\frac{{{_folded(sign[0]).replace('⁄', '}{')}}}",
    "[⁰¹²³⁴-⁹⁻]+": lambda raised: f"^{{{raised[0]}}}",
    "！": ". ",  # Folded, it would be a factorial.
    "(?s).+": lambda text: _folded(text[0]).translate(str.maketrans("‘’⁄٫٬٪؟،؛【】", "''/.,%?,;[]")),
    r"[^\D0-9]": lambda digit: str(unicodedata.decimal(digit[0], digit[0])),
    r"[\p{Format}¿¡]": "",
    "—": " - ",
    "、": ", ",
    r"\p{Dash}": "-",
    r"(?!')[\p{Quotation_Mark}《》]": '"',
    r"(?![.!?])\p{Sentence_Terminal}": ". ",
    rf"(?<=\w)(?=\({OTHER_SCRIPT})": " ",
    rf"(?<=[A-Za-z0-9),:;!?%$])(?={OTHER_SCRIPT})|(?<={OTHER_SCRIPT})(?=[A-Za-z($\\]|-?[0-9])": " ",
}


def plain(text: str) -> str:
    """The text without bold marks, typographic variants, blank lines and runs of spaces."""
    text = _BOLD.sub("", text)
    if not text.isascii():
        for pattern, replacement in _REWRITES.items():
            text = regex.sub(pattern, replacement, text)
    return "\n".join(filter(None, (" ".join(line.split()) for line in text.splitlines())))


def words_of(text: str) -> list[str]:
    """Words and symbols in lower case. In a script that is written without spaces, each character is a word."""
    return list(_WORD.findall(text.casefold().replace("i\u0307", "i")))  # İ folds to two characters
