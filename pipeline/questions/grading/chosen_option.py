"""Reads which option a reply chooses.

Each mention of an option is first replaced by one private-use character, so that an option's own words
("A and B", "not possible") are never taken for the reply's.

Options that the reply restates, rejects or ascribes to others are passed over. A wording that two options
share is no answer. A capital letter alone is always a label, even where it is some option's wording.
"""

import re
from string import ascii_uppercase as LETTERS

from pipeline.questions.grading.notation import bare
from pipeline.questions.grading.phrases import only_repeats
from pipeline.questions.grading.replies import (
    CONCLUSION,
    DOUBT,
    HEARSAY,
    MAX_ANSWER,
    NEGATION,
    labelled,
    phrased,
    sentences,
)
from pipeline.questions.locales import is_english
from pipeline.questions.normalising import plain
from pipeline.questions.quantities import quantity, with_points

_BY_LETTER, _BY_WORDING = 0xE000, 0xE020
_LETTER, _WORDING, _MENTION = "[\ue000-\ue019]", "[\ue020-\ue039]", "[\ue000-\ue039]"

_ALONE = re.compile(r"(?:(?:option|choice|选项) )?[(\[]?([a-z])[)\]]?", re.I)
_BRACKETED = re.compile(
    r"(?<!\w)[(\[]([A-Za-z])[)\]]|(?<![\w(+*/^-])([A-Z])\)|\b(?i:option|choice) ([A-Z])\b"
)
_BARE_LETTER = re.compile(
    r"""(?:^(?:- )?|[.,:;/\u3040-\ud7a3] ?|\b(?i:is|it's|be|answer|choose|chose|picked|pick|select|with|to"""
    r"""|think|says?|said|or|and|not|so|but|maybe|perhaps|probably|possibly|either|both|between|out) )"""
    r"""["'*$]?([A-Z])"""
    r"""(?=["'*$]?(?:$|[,;:!?/)]|\.(?!\w)| [-(\u3040-\ud7a3\ue020-\ue039]"""
    r"| (?i:is|isn't|was|or|and|because|since|as|but|seems|fits|would|could|might|must)\b))",
    re.M,
)
_CLAUSE_END = re.compile(
    rf"(?<=[.!?;]) (?!(?<={_LETTER}\. ){_WORDING})|\n|,? "
    r"(?=(?:but|however|because|since|while|whereas|although|rather than|instead of)\b)"
    r"|(?:,| and|,? so) (?=(?:I|my|so|not|which|as|the (?:\w+ )?answer)\b)"
)
_ASIDE = re.compile(
    r"(?:because|since|as|which|while|whereas|although|rather|instead|if|let's|let me)\b", re.I
)
_REJECTION = re.compile(
    rf"{NEGATION.pattern}|\b(?:false|disagree|unlikely|eliminated?|excluded?|ruled? out|tempting)\b", re.I
)
_COMMITMENT = re.compile(
    r"\b(?:answers?|correct|best|my choice|actually|agree|I(?:'ll|'d| will| would| still| now)? "
    r"(?:think|believe|choose|pick|select|say|go|stick|stay|stand|keep|change|switch))\b",
    re.I,
)
_OWN_VIEW = re.compile(r"\bI(?:'ll| will| also| still)? (?:agree|think|believe|choose|pick|go|follow)\b")
_NEGATIVE_STEM = re.compile(r"\b(?:not|false|incorrect)\b", re.I)


def named(text: str, options: tuple[str, ...]) -> str | None:
    """The letter of a text that is nothing but an option's letter, wording or value."""
    if len(text) > MAX_ANSWER:
        return None
    text = bare(text)
    if (alone := _ALONE.fullmatch(text)) and alone[1].upper() in _letters(options):
        is_wording = text.islower() and text in options
        if not is_wording:
            return alone[1].upper()
    wordings = [bare(plain(option)) for option in options]
    value = quantity(with_points(text))
    for matches in (
        [wording == text for wording in wordings],
        [wording.casefold() == text.casefold() for wording in wordings],
        [value is not None and value.restates(quantity(with_points(wording))) for wording in wordings],
    ):
        if text and any(matches):
            return LETTERS[matches.index(True)] if matches.count(True) == 1 else None
    return None


def chosen(text: str, question: str, options: tuple[str, ...]) -> str | None:
    """The letter that a reply commits to. Without wordings, any letter is an option."""
    stem = sentences(question.partition("\n(A)")[0].removesuffix("Options:"))[-1:]
    sought = {word.lower() for word in _NEGATIVE_STEM.findall("".join(stem))}
    marked = labelled(text)
    if letter := named(marked.answer if marked else text, options):
        return letter
    masked = _mask(marked.answer if marked else text, options)
    if marked:
        whole = f"{masked}\n{_mask(marked.rest, options)}"
        if not re.search(_MENTION, masked) or _is_list(whole.split("\n")[:2]):
            masked = whole.strip()
    if is_english(question, masked) or _COMMITMENT.search(masked):
        return _decide(masked, sought)
    # In another language, the words beside an option might reject it.
    if not marked and (said := phrased(text)):
        masked = _mask(said.answer, options)
    beside = (part for part in re.split(r"[.,:;!\n]", masked) if re.search(_MENTION, part))
    is_plain = only_repeats(next(beside, ""), question)
    return _decide(masked, sought) if is_plain else None


def _letters(options: tuple[str, ...]) -> str:
    return LETTERS[: len(options)] or LETTERS


def _mask(text: str, options: tuple[str, ...]) -> str:
    text = re.sub(_MENTION, "", text)
    text = re.sub(r"\\(?:text|textbf|mathrm|mathbf)\{([^{}]{0,200})\}", r"\1", text)
    wordings = {LETTERS[index]: plain(option).rstrip(". ") for index, option in enumerate(options[:26])}
    longest_first = sorted(wordings.items(), key=lambda item: -len(item[1]))
    for letter, wording in longest_first:
        if not wording:
            continue
        words = rf"(?i:{re.escape(wording)})(?!\w|[.,/]\d)"
        label = rf"(?<!\w)(?:\((?i:{letter})\)[.:]?|(?i:{letter})[.):]|{letter}(?:,| -)?(?= )) ?"
        text = re.sub(label + words, chr(_BY_LETTER + LETTERS.index(letter)), text)
        is_unique = [other.casefold() for other in wordings.values()].count(wording.casefold()) == 1
        if is_unique and not _ALONE.fullmatch(wording):
            text = re.sub(rf"(?<![\w/-])(?<!\d[.,]){words}", chr(_BY_WORDING + LETTERS.index(letter)), text)

    def mention(match: re.Match[str]) -> str:
        letter = match[match.lastindex or 0].upper()
        if letter not in _letters(options):
            return match[0]
        lead = match[0][:-1] if match.re is _BARE_LETTER else ""
        return lead + chr(_BY_LETTER + LETTERS.index(letter))

    text = _BARE_LETTER.sub(mention, _BRACKETED.sub(mention, text))
    return re.sub(rf"(?m)^(?:[-*] |(?i:option|choice) )({_LETTER})", r"\1", text)


def _mentions(text: str, kind: str = _MENTION) -> set[str]:
    return {LETTERS[(ord(found) - _BY_LETTER) % 32] for found in re.findall(kind, text)}


def _is_list(lines: list[str]) -> bool:
    return [line[:1] for line in lines] == [chr(_BY_LETTER), chr(_BY_LETTER + 1)]


def _without_list(text: str) -> str:
    """Drops a restatement of the options, apart from any line that it calls correct."""
    in_a_row = rf"{chr(_BY_LETTER)}[.,;]? {chr(_BY_LETTER + 1)}(?:[.,;]? {_LETTER})+"
    lines = re.sub(in_a_row, lambda row: re.sub(r"[.,;]? ", "\n", row[0]), text).split("\n")
    listed: list[int] = []
    for number, line in enumerate(lines):
        if line.startswith(chr(_BY_LETTER + len(listed))):
            listed.append(number)
    return "\n".join(
        line
        for number, line in enumerate(lines)
        if len(listed) < 2 or number not in listed or _COMMITMENT.search(line)
    )


def _decide(masked: str, sought: set[str]) -> str | None:
    text = _without_list(masked).replace(":\n", ": ")
    clauses = [clause for clause in _CLAUSE_END.split(text) if clause]
    commitment: set[str] | None = None
    heard: set[str] = set()
    rejected: set[str] = set()
    letters: set[str] = set()
    wordings: set[str] = set()
    for number, clause in enumerate(clauses):
        found = _meant(clause)
        concludes = bool(_COMMITMENT.search(clause) or CONCLUSION.match(clause))
        if HEARSAY.search(clause) and not _OWN_VIEW.search(clause):
            heard = found or heard
        elif _ASIDE.match(clause):
            continue
        elif _rejects(clause, sought):
            rejected |= _mentions(clause, _LETTER)
            if commitment and commitment <= _mentions(clause, _LETTER):
                commitment = set()
        elif found and (DOUBT.search(clause) or re.match(r"or\b", clause, re.I)):
            commitment = set()
        elif found and concludes:
            if re.search(_LETTER, clause) or not (commitment or letters) or "answer" in clause.lower():
                commitment = found
        elif heard and re.search(r"\bI (?:also )?agree\b", clause):
            commitment = heard
        elif re.search(_LETTER, clause):
            letters |= found
            if re.fullmatch(rf"{_LETTER}\.?", clause) and number == len(clauses) - 1 and commitment == set():
                commitment = found
        elif number in (0, len(clauses) - 1) or len(clauses) <= 3:
            wordings |= found
    if commitment is not None:
        return _only(commitment)
    if (
        clauses
        and re.match(rf"{_MENTION}(?:$|[.,\n])", text)
        and (first := _only(_meant(clauses[0]) - rejected))
    ):
        alone = set(re.findall(rf"(?m)^{_LETTER}\.?$", text))
        return first if _mentions("".join(alone)) <= {first} else None
    is_cut_off = len(clauses) > 1 and not re.search(rf"(?:[.!)\"]|{_MENTION})$", text[-2:])
    return None if is_cut_off and not re.match(_LETTER, text) else _only((letters or wordings) - rejected)


def _meant(clause: str) -> set[str]:
    """The options that a clause names. Beside a letter, a wording counts only as its label or as a rival."""
    if not (letters := _mentions(clause, _LETTER)):
        # A wording that goes on ("pain and fever" for "pain") is not that option.
        return set() if re.search(rf"{_WORDING},? (?:and|or) \w", clause) else _mentions(clause)
    as_label = rf"{_LETTER}(?:[.:,]| -)? \(?{_WORDING}(?!(?:,| and) \w)"
    beside = re.findall(rf"{as_label}|{_LETTER} or \(?{_WORDING}|{_WORDING} (?:or )?{_LETTER}", clause)
    return letters | _mentions("".join(beside))


def _rejects(clause: str, sought: set[str]) -> bool:
    if not (rejection := _REJECTION.search(clause)):
        return False
    # Asked which is not a bone, "(B) is not a bone" chooses B.
    echoes = rejection[0].lower() in sought and re.search(_MENTION, clause[: rejection.start()])
    return not echoes or bool(re.search(r"\b(?:answer|correct|right|it)\b", clause[rejection.end() :]))


def _only(letters: set[str]) -> str | None:
    return next(iter(letters)) if len(letters) == 1 else None
