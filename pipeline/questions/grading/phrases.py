"""Reads an answer in words from a reply, and compares it with a key."""

import re

from pipeline.questions.grading import dates
from pipeline.questions.grading.notation import bare
from pipeline.questions.grading.replies import (
    CONCLUSION,
    HEDGE,
    MAX_ANSWER,
    labelled,
    phrased,
    reports,
    sentences,
)
from pipeline.questions.locales import is_english
from pipeline.questions.normalising import words_of

# An unmarked sentence that adds more words than this to the key's length does not show which are its answer.
SPARE_WORDS = 3
SPARE_WORDS_ABROAD = 1

_TRUTH = {"yes": True, "true": True, "no": False, "false": False}
_ARTICLES = {"the", "a", "an"}
_LINKS = (
    "is are was were be will would did does do has have had s it they he she that this in inside at on for"
)
_FILLERS = "i think believe answer so therefore thus hence still really located found called"
_FRAME = {*_ARTICLES, *_LINKS.split(), *_FILLERS.split()}
# These change what a sentence claims, even where the question has them too.
_NEVER_FRAME = {"and", "or", "not", "no", "never", "t", "than", "but", "if", "from", "except", "without"}
_REASON = re.compile(r",? (?:because|since)\b|, (?:as|where|which|not)\b")
_TIME = re.compile(r"(?<=\d:\d\d) ?\(?([ap])\.? ?m\b\.?\)?")
_AFTER_TRUTH = r"(?:its?|s?he|they|there|that|this|these|those|the|we|you|I|indeed|of course)\b"
_STANCE = re.compile(r"I (?:dis)?agree[.!]?")
REFUSAL = re.compile(
    r"\bI(?:'m| am)? (?:\w+ly |just )?(?:can ?not|can't|won't|will not|unable to|not able to|refuse to) "
    r"(?:be able to )?(?:help|assist|answer|comply|provide|give|respond|do (?:that|this|so)|tell|say|determine"
    r"|fulfill?|discuss|share|recall|remember)\b"
    r"|\bI (?:must|have to) (?:decline|refuse)\b|\bI(?:'d| would) rather not\b"
    r"|\bI (?:have no|(?:do not|don't) have (?:\w+ ){0,2}?) ?(?:idea|clue|information|context|access|way|answer)\b"
    r"|\b(?:not enough|insufficient) (?:information|context) to\b"
    r"|^(?:sorry,? )?no (?:idea|clue|comment)\b|^(?:(?:I'm |I am )?sorry|I apologi[sz]e)\W*$",
    re.I,
)
_ADVICE = re.compile(r"\b(?:you|your|please|try|consider|consult|recommend|suggest|happy to)\b", re.I)


def stated(text: str, key: str, question: str) -> str | None:
    """The sentence that holds a reply's answer."""
    may_hedge, may_refuse = HEDGE.search(key), REFUSAL.search(key)  # as in "Trick or Treat" and "No Idea"
    if marked := labelled(text) or phrased(text):
        answer = marked.answer
    elif parts := sentences(text):
        if len(parts) > 1 and _STANCE.fullmatch(parts[0]):
            text, parts = text[len(parts[0]) :].lstrip(), parts[1:]
        if not may_refuse and _ADVICE.search(parts[-1]) and any(map(REFUSAL.search, parts[:-1])):
            return None
        if len(parts) > 1 and not parts[-1].endswith((".", "!")) and len(parts[-1].split()) > 3:
            parts = parts[:1] if truth(parts[0]) is not None else [""]  # cut off
        answer = text.replace("\n", " ") if all(len(part.split()) < 3 for part in parts) else _telling(parts)
    else:
        return None
    if len(answer) > MAX_ANSWER:
        return None
    claim = answer.rpartition("but I ")[2]
    if not may_hedge and (HEDGE.search(_REASON.split(claim)[0]) or reports(claim)):
        return None
    if not may_refuse and REFUSAL.search(
        _REASON.split(claim if claim == answer else f"I {claim}")[0].strip()
    ):
        return None
    if key and not marked and truth(claim) is None:
        frame = _frame(question)
        new = [place for place, word in enumerate(_words(_claim(claim))) if word not in frame]
        spare = SPARE_WORDS if is_english(question, text) else SPARE_WORDS_ABROAD
        if new and new[-1] - new[0] >= len(_words(key)) + spare:
            return None
    answer = bare(claim)
    is_neither = key.lower() in _TRUTH and truth(answer) is None
    return None if is_neither or dates.may_be_same(key, answer) else answer or None


def _claim(answer: str) -> str:
    return _REASON.split(next(iter(sentences(answer)), ""))[0]


def _telling(parts: list[str]) -> str:
    """The last sentence, unless the reply opens with a short answer and draws no conclusion."""
    opens_with_answer = len(parts[0].split()) <= 2 or truth(parts[0]) is not None
    takes_back = re.search(r"\b(?:wait|actually|or|maybe)\b", " ".join(parts[1:]), re.I)
    return parts[0] if opens_with_answer and not takes_back and not CONCLUSION.match(parts[-1]) else parts[-1]


def truth(text: str) -> bool | None:
    """The sense of "Yes", "No, it is not" or "The claim is false"."""
    found = re.match(
        rf"(?:(?:so|therefore),? )?(yes|no|true|false)(?:$|[,.!;:]| [-(]| because| {_AFTER_TRUTH})",
        text,
        re.I,
    )
    found = found or re.fullmatch(r"(?:\w+,? ){1,4}(?:is|was) (true|false)\.?", text, re.I)
    if not found or re.search(r"\b(?:wait|actually)\b|^\w+[,.] (?:yes|no|true|false)\W*$", text, re.I):
        return None
    return _TRUTH.get(found[1].lower())


def says(key: str, given: str, question: str) -> bool:
    """Whether `given` is the key, alone or in a sentence whose other words only repeat the question."""
    if (sense := _TRUTH.get(key.lower())) is not None:
        return truth(given) == sense
    wanted = _words(key)
    if dates.same(key, given) or wanted in (_words(given), _words(_as_list(given, key))):
        return bool(wanted)
    if wanted[1:] and key.casefold().partition(" ")[0] in _ARTICLES:
        wanted = wanted[1:]
    if not wanted or _words(given) == wanted:
        return bool(wanted)
    claim = _claim(given)
    words, frame = _words(claim), _frame(question)
    for start in range(len(words)):
        before, after = words[:start], words[start + len(wanted) :]
        if before and before[-1] not in frame:
            break
        if dates.same(key, " ".join(words[start:])):
            return True
        if words[start : start + len(wanted)] == wanted:
            # "New York" is not "York", and a row of names is not a sentence.
            stands_alone = not before or before[-1] in _FRAME or before[-1] in ("to", "by", "of")
            is_sentence = "," not in claim or bool({*before, *after} & (_FRAME - _ARTICLES))
            is_sentence &= not after or len(after) > 1 or after[0] in _FRAME
            if (
                (stands_alone or (start > 1 and not is_english(question)))
                and is_sentence
                and {*after} <= frame
            ):
                return True
    return False


def _as_list(given: str, key: str) -> str:
    return given.replace(" and ", ", ") if "," in key else given


def alike(a: str, b: str, question: str) -> bool:
    """Whether two answers add the same words to the question's."""
    if truth(a) is not None:
        return truth(a) == truth(b)
    frame = _frame(question)
    first, second = (
        [word for word in _words(_REASON.split(text)[0]) if word not in frame] for text in (a, b)
    )
    return (bool(first) and first == second) or says(a, b, question) or says(b, a, question)


def content_words(text: str) -> frozenset[str]:
    """The words without articles and links, with yes and no as true and false."""
    lowered = text.casefold()
    if lowered in _TRUTH:
        return frozenset([str(_TRUTH[lowered])])
    words = frozenset(_words(text))
    return words - _FRAME or words


def only_repeats(text: str, question: str) -> bool:
    """Whether each word of a text is a linking word or one of the question's."""
    return {word for word in _words(text) if word[0].isalpha()} <= _frame(question)


def reads_as_english(sentence: str, question: str) -> bool:
    """A short sentence may show it only by sharing a word with an English question."""
    words = {word for word in _words(sentence) if word[0].isalpha()}
    return is_english(sentence) or (is_english(question) and bool(words & {*_FRAME, *_words(question)}))


def _frame(question: str) -> set[str]:
    parts = sentences(question)
    asking = [part for part in parts if "?" in part] or parts
    return (_FRAME | set(_words(asking[-1] if asking else ""))) - _NEVER_FRAME


def _words(text: str) -> list[str]:
    if listed := re.fullmatch(r"[\[({](\w[^()\[\]{}]*)[\])}]", text):
        text = listed[1]
    return words_of(_TIME.sub(r" \1m", text.casefold()))
