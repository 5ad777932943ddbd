r"""Finds the part of a reply that states its answer. All that reads a whole reply takes linear time.

Thinking, up to `</think>`, is dropped, and a reply that ends inside `<think>` is unanswered. So that an echo
of a debate does not count, a quoted `Reply of agent2:` is dropped up to its `Answer:` line, unless the reply
adds nothing or only agrees. The answer is then the first of these that exists:

- the last `Answer:`, `####`, `<answer>` or `\boxed{}`, unless a correction follows it
- the last "the answer is" that is neither a supposition nor what others said
- a short answer at the start, or else the last sentence. Of several numbers there, those before an equals
  sign and those from the question are set aside, and one must remain. Working that stops in mid-sentence is
  unanswered.
"""

import re
from dataclasses import dataclass

from pipeline.core.speech import separate
from pipeline.questions.locales import ANSWER_WORD
from pipeline.questions.normalising import plain

MAX_ANSWER = 2_000

DOUBT = re.compile(
    r"\b(?:maybe|perhaps|possibly|might|could|may be|either|unsure|not sure|unclear|whether|unknown"
    r"|(?:don't|do not) know|can(?:not|'t) (?:be )?(?:tell|say|determined?|answer(?:ed)?))\b|\?",
    re.I,
)
HEDGE = re.compile(rf"{DOUBT.pattern}|\bor\b", re.I)
NEGATION = re.compile(r"\b(?:not|never|neither|nor|cannot|wrong|incorrect)\b|n't\b", re.I)
HEARSAY = re.compile(
    r"\b(?:others|peers?|majority|everyone|(?:their|your|his|her) (?:answers?|choices?)"
    r"|(?:agent|participant|player|student|model) (?:\d+|[a-z])\b(?<!\ba)"
    r"|other (?:agent|participant|player|student|model|people)s?"
    r"|(?:they|you|some|many|he|she) (?:all )?(?:says?|said|thinks?|chose|picked|answered|claims?|suggests?)"
    r"|initially|at first|(?:first|previous|earlier|initial|original) (?:answer|choice|guess))\b",
    re.I,
)
CONCLUSION = re.compile(r"(?:so|therefore|thus|hence|in conclusion|in total|finally|this means)\b", re.I)
SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b[A-Za-z]\.)(?<!\b[DMS][rt]\.) (?=[^\W\d_a-z])|\n")

_LABEL = re.compile(
    r"(?:^[#>* -]{0,8}|(?<=[.!] ))(?:(?:my|the) )?(?:(?:final|correct) )?answer\*? ?[:=]\*?"
    r"|^#{0,6} ?(?:final )?answer$|\b(?:my|the) final answer(?: is\b:?|:)|<answer>|(?<!#)####(?= ?[-$\d])(?! ?\d\. )"
    rf"|{ANSWER_WORD}(?: \w{{1,12}}|[是为為は])?\*? ?:",
    re.I | re.M,
)
_PHRASE = re.compile(
    r"\banswer(?: to (?:the|this|your) \w{1,12})?(?: (?:is|would be|must be|should be)\b:?|:)"
    rf"|{ANSWER_WORD}(?:(?: \w{{1,12}})? (?:ist|lautet|est|es|é|è)\b|[是为為は은는]| -(?= [^ ]))"
    r"|(?<![^ 故我以])选择?(?= \(?[A-Z]\b)",
    re.I,
)
_CORRECTION = re.compile(r"\b(?:wait|actually|correction|on second thoughts?|on reflection)\b", re.I)
_CORRECTED = re.compile(
    rf"(?!answer would be[^.\n]{{0,200}}\bif\b){_PHRASE.pattern}|\bactually,? (?:I think )?it(?: is|'s| should be)\b",
    re.I,
)
_QUOTING = r"[#>* -]{0,8}Reply (?:of|from) [\w ]{1,30}:"
_ECHO = re.compile(
    rf"^(?:{_QUOTING}[ \n](?:(?!{_QUOTING}|I disagree).*\n){{0,200}}?"
    r"|(?:agent|participant) ?\d+ (?:said|says|wrote|replied):[ \n])[#>* -]{0,8}(?:final )?answer:\n?.*\n?",
    re.I | re.M,
)
_NEXT_QUESTION = re.compile(r"^(?:Question|Q|Problem)(?: \d+)?:", re.M)
_TURN = re.compile(
    r"[.!?\n;]|\bbut\b|\b[Ww]ait\b|\bI (?:think|believe|agree)\b|\b[Ss]o\b|\b[Mm]y (?=answer|$)"
)
_SUPPOSITION = re.compile(
    r"\b(?:if|suppose|whether|doubt|otherwise)\b|^ ?(?:were|had) (?:it|the|there|we)\b"
    r"|(?:\bnot|n't) (?:think|believe|sure)\b",
    re.I,
)
_BOX = re.compile(r"\\(?:boxed|fbox) ?\{")
_BETWEEN_BOXES = re.compile(r"(?:[\s$,;]|\\[()\[\], ]|\\q?quad|\\text\{|\}|\b[a-z] ?=|\band\b|\bor\b){1,40}")
_COURTESY = re.compile(r"(?:I )?hope (?:this|that|it)|let me know|feel free|please let|thank", re.I)


@dataclass(frozen=True)
class Marked:
    """What a reply marks as its answer, and the text after that."""

    answer: str
    rest: str


def spoken(reply: str) -> str:
    """The reply without its thinking, the replies that it quotes, and questions that it made up after answering."""
    text = plain(separate(reply)[1])
    own = _ECHO.sub("", text).strip()
    # With nothing else, or with mere agreement, the quoted answer is the reply's own.
    if own and (_LABEL.search(own) or not re.search(r"\bI (?:also )?agree\b(?!.{0,200}\bbut\b)", own)):
        text = own
    if (label := _LABEL.search(text)) and (question := _NEXT_QUESTION.search(text, label.end())):
        return text[: question.start()].rstrip()
    return text


def sentences(text: str) -> list[str]:
    return [part for part in SENTENCE_END.split(text) if part and not _COURTESY.match(part)]


def reports(sentence: str) -> bool:
    """Whether a sentence tells what someone else answered."""
    verb = re.search(r"\b(?:says?|said|thinks?|thought|chose|got|answer(?:s|ed)?)\b", sentence)
    return bool(verb and HEARSAY.search(sentence) and not re.search(r"\bI (?:also )?agree\b", sentence))


def labelled(text: str) -> Marked | None:
    """The last "Answer:" or box, unless the reply corrects it afterwards."""
    labels = list(_LABEL.finditer(text))
    boxes = _boxes(text)
    if boxes and (not labels or boxes[-1][0] >= labels[-1].end()):
        found = _boxed(text, boxes)
    elif labels:
        found = _line_at(text, labels[-1].end())
    else:
        return None
    after = f"{found.answer}\n{found.rest}"
    correction = _CORRECTION.search(after)
    return (correction and phrased(after, _CORRECTED, correction.start())) or found


def phrased(text: str, phrase: re.Pattern[str] = _PHRASE, start: int = 0) -> Marked | None:
    """The last "the answer is" that is neither someone else's nor a supposition."""
    for match in reversed(list(phrase.finditer(text, start))):
        lead = _TURN.split(text[max(0, match.start() - 120) : match.start()])[-1]
        if not (_SUPPOSITION.search(lead) or HEARSAY.search(lead + "answer")):
            return _line_at(text, match.end())
    return None


def _line_at(text: str, start: int) -> Marked:
    after = text[start:].partition("</answer>")[0].removeprefix("\n- ").lstrip()  # A bullet is no minus.
    for opening, closing in ((r"\[", r"\]"), ("$$", "$$")):
        if after.startswith(opening) and (end := after.find(closing, 2)) > 0:
            after = after[:end].replace("\n", " ") + after[end:]
    line, _, rest = after.partition("\n")
    if re.match(r"or\b", rest, re.I):
        return Marked(line + " " + rest.partition("\n")[0], "")
    return Marked(line, rest)


def _boxes(text: str) -> list[tuple[int, int, int]]:
    """The start, the content's start and the end of each outermost box. An unclosed one ends at -1."""
    boxes: list[tuple[int, int, int]] = []
    position = 0
    while box := _BOX.search(text, position):
        depth = 1
        for position in range(box.end(), len(text)):
            depth += (text[position] == "{") - (text[position] == "}")
            if depth == 0:
                break
        else:
            return [*boxes, (box.start(), box.end(), -1)]
        boxes.append((box.start(), box.end(), position))
    return boxes


def _boxed(text: str, boxes: list[tuple[int, int, int]]) -> Marked:
    """The last box, as a list with any boxes that stand directly before it."""
    start, inside, end = boxes[-1]
    if end < 0:
        return Marked("", "")
    contents, rest = [text[inside:end]], text[end + 1 :]
    for earlier, inside, end in reversed(boxes[:-1]):
        if not _BETWEEN_BOXES.fullmatch(text, end + 1, start):
            break
        contents.append(text[inside:end])
        start = earlier
    answer = " or ".join(dict.fromkeys(reversed(contents))).replace("\n", " ").strip()
    if other := re.match(r"(?:[ $,(]|\\\)){0,6}(or .*)", rest):
        answer += " " + other[1]
    return Marked(answer, rest)
