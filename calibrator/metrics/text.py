"""Words and sentences, in languages written with spaces and without."""

import re
import unicodedata

# Han characters and kana. Each is a token, since no spaces say where a word ends.
_UNSPACED = "\u3005-\u3007\u3041-\u3096\u30a1-\u30fa\u30fc\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
# `\w` leaves out combining marks, which are the vowels of Hindi and Arabic words.
_MARKS = "".join(c for c in map(chr, range(0x300, 0x2000)) if unicodedata.category(c).startswith("M"))
_LETTER = rf"[^\W_{_UNSPACED}]"
_WORD = re.compile(rf"[{_UNSPACED}]|{_LETTER}++(?:(?:[{_MARKS}]|'(?={_LETTER})|(?<=\d)[.,](?=\d)){_LETTER}*+)*")

_ENDING = re.compile(r"""(?P<stop>[.!?…。！？｡]+)(?P<closers>["'”’»」』）)\]】》*]*)(?P<space>\s*)""")
_LIST_MARK = re.compile(r"^(?:[-*+–—]\s|[•·▪]|#{1,6}\s|\d{1,3}(?:[.．](?!\d)|[)）、])|[(（]\d{1,3}[)）]|[a-z]\)\s)\s*")
_LAST_WORD = re.compile(r"[\w.]*$")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_NEVER_LAST = re.compile(
    r"mrs?|ms|dr|prof|st|mt|vs|cf|e\.g|i\.e|u\.s|u\.k|approx|т\.е|т\.к|т\.н|ул|им|см|проф|акад|напр|тов", re.IGNORECASE
)
# These end a sentence only before a capital. The last pattern is a lone letter, or letters with dots between.
_ABBREVIATION = re.compile(
    r"nos?|fig|vol|pp|ch|sec|art|etc|al|inc|ltd|co|corp|dept|jr|sr|min|hrs?|oz|lbs?|ft|ph\.d|"
    r"jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec|"
    r"стр|рис|табл|кв|ст|гл|руб|коп|долл|тыс|млн|млрд|ок|др|пр|гг|вв|шт|мин|чел|обл|тел|[^\W\d](?:\.[^\W\d])*",
    re.IGNORECASE,
)


def words(text: str) -> list[str]:
    """Case-folded, without punctuation. "don't" and "3.14" are one word each, as is each Chinese character."""
    return _WORD.findall(unicodedata.normalize("NFKC", text.replace("，", " ")).casefold().replace("’", "'"))


def sentences(text: str) -> list[str]:
    """Each is a piece of `text`, with at least one word. A line break ends a sentence; list marks are dropped."""
    found = []
    for raw_line in text.splitlines():
        line = _LIST_MARK.sub("", raw_line.strip())
        start = 0
        for ending in _ENDING.finditer(line):
            if _ends_sentence(line, ending):
                found.append(line[start : _cut(line, ending)])
                start = _cut(line, ending)
        found.append(line[start:])
    return [sentence.strip() for sentence in found if _WORD.search(sentence)]


def _cut(line: str, ending: re.Match[str]) -> int:
    """With no space to tell by, a straight quote closes only if one was opened shortly before."""
    stop = ending.end("stop")
    opens = ending["closers"] == '"' and not ending["space"] and line.count('"', max(0, stop - 2000), stop) % 2 == 0
    return stop if opens else ending.end()


def _ends_sentence(line: str, ending: re.Match[str]) -> bool:
    stop, following = ending["stop"], line[ending.end() : ending.end() + 1]
    before = line[max(0, ending.start() - 20) : ending.start()]
    if following and following in ",，、;；:：":
        return False
    if stop[-1] in "。！？｡":
        return not ending["closers"].endswith("》")
    if not ending["space"]:
        return "…" not in stop and ".." not in stop and bool(_IS_UNSPACED.match(before[-1:]))
    goes_on = line[ending.end() : ending.end() + 4].lstrip("—–- ")[:1].islower()
    if ending["closers"] or following in "—–-" or "…" in stop or ".." in stop:
        return not goes_on
    if stop != ".":
        return True
    [word, *_] = _LAST_WORD.findall(before)
    if (goes_on or following.isdigit()) and _ABBREVIATION.fullmatch(word):
        return False
    return not (_NEVER_LAST.fullmatch(word) or _introduces_name(word, before))


def _introduces_name(word: str, before: str) -> bool:
    """Initials, and the Russian "г." where it means a town and not a year."""
    if word == "г":
        return not before[:-1].rstrip()[-1:].isdigit()
    return word != "I" and word.isupper() and all(len(part) == 1 for part in word.split("."))
