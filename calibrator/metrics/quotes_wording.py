"""Turns text into the tokens that quotes are matched on, with one spelling for each number and for negation."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from typing import NamedTuple

from calibrator.metrics.text import words

NOT = "¬"
NUMBER = "#"
_STEM_LENGTH = 5


def _numbered(names: str, values: Iterable[int]) -> dict[str, int]:
    return {name: value for forms, value in zip(names.split(), values, strict=True) for name in forms.split("/")}


_COUNTING = [*range(20), *range(20, 101, 10), 1000, 10**6, 10**9]
_NUMBER_WORDS = _numbered(
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred thousand million billion",
    _COUNTING,
) | _numbered(
    "ноль один/одна/одно/одну два/две/двух три/трех четыре/четырех пять/пяти шесть/шести семь/семи восемь/восьми "
    "девять/девяти десять/десяти одиннадцать двенадцать тринадцать четырнадцать пятнадцать шестнадцать семнадцать "
    "восемнадцать девятнадцать двадцать тридцать сорок пятьдесят шестьдесят семьдесят восемьдесят девяносто "
    "сто тысяча/тысячи/тысячу/тысяч миллион/миллиона/миллионов миллиард/миллиарда/миллиардов "
    "двести триста четыреста пятьсот шестьсот семьсот восемьсот девятьсот",
    [*_COUNTING, *range(200, 1000, 100)],
)
_NUMERALS = _numbered("零/〇 一 二/两 三 四 五 六 七 八 九 十 百 千 万 亿", [*range(11), 100, 1000, 10**4, 10**8])
_DIGITS = r"(?:(?<![\da-zа-я%])[-−])?(?:\d+(?:,\d{3}(?!\d))*(?:\.\d+)?|(?<![\w.])\.\d+)"
_SPELLED = rf"\b(?:{'|'.join(_NUMBER_WORDS)})\b"
_NUMERAL = f"[{''.join(_NUMERALS)}]"
_PIECE = re.compile(
    # These look like a number or a negation, and are neither.
    r"(?P<idiom>不过|不错|不仅|不但|不管|不少|差不多|不得不|无论|无线|未来|十分(?!钟)|万一|零件|零售|百分之"
    r"|一[直些下起样定般点切共旦]|一个(?!月|小时|星期)|\bnot only\b|\bне только\b)"
    rf"|(?P<number>{_DIGITS}(?:[百千万亿]+| {_SPELLED})?|{_NUMERAL}{{1,20}}|{_SPELLED}(?:[ -]{_SPELLED}){{0,9}})"
    r"|(?P<amount>半|\b(?:half|twice|double|dozen)\b)"
    r"|(?P<negation>没有|[不没沒未无無勿]|并非|(?<![特区分个类级告性差识])别(?![的人处])|n't\b"
    r"|\b(?:not|no one|no|never|none|nobody|nothing|neither|without|hardly|barely|не|нет|без|нельзя)\b)"
    r"|(?P<pause>[,.;:!?。\n—]|但是?|而且|因为|所以|\b(?:and|but|because|so|although|while|и|но|а)\b)"
)
_LONG_FORMS = {"can't": "can not", "cannot": "can not", "won't": "will not", "no one": "nobody", "%": " percent "}
_SHORT_NEGATION = re.compile(r"\b(do|does|did|is|are|was|were|has|have|had|could|would|should)nt\b|\b(ca|wo)nt\b")
_MULTIPLES = {"k": "thousand", "bn": "billion", "тыс": "тысяч", "млн": "миллион", "млрд": "миллиард"}
_SHORT_MULTIPLE = re.compile(r"(?<=\d)(?:(k|bn)\b| ?(тыс|млн|млрд)\b(?:\.(?= [a-zа-я]))?)")
_SHORT_MILLIONS = re.compile(r"([$€£¥][\d.,]++)m\b")  # Without a currency, it may be metres.
_WEIGHTLESS = {"a", "an", "the", "的", "了", "呢", "吧", "啊"}


class Wording(NamedTuple):
    tokens: list[str]
    stems: list[str]
    clauses: list[int]
    """Which clause each token is in."""


def wording(text: str) -> Wording:
    text = unicodedata.normalize("NFKC", text.replace("，", ", ")).casefold().replace("’", "'").replace("ё", "е")
    text = _SHORT_NEGATION.sub(lambda typed: f"{typed[1] or typed[2]}n't", text)
    text = _SHORT_MILLIONS.sub(r"\1 million", text)
    text = _SHORT_MULTIPLE.sub(lambda short: f" {_MULTIPLES[short[1] or short[2]]}", text)
    for short, long in _LONG_FORMS.items():
        text = text.replace(short, long)
    clauses: list[list[str]] = [[]]
    position = 0
    for piece in _PIECE.finditer(text):
        clauses[-1] += words(text[position : piece.start()])
        position = piece.end()
        if piece.lastgroup == "pause":
            clauses.append(list(words(piece[0])))
        elif piece.lastgroup == "negation":
            clauses[-1].append(NOT)
        elif piece.lastgroup == "idiom":
            clauses[-1] += words(piece[0])
        else:
            clauses[-1].append(NUMBER + (_value(piece[0]) if piece.lastgroup == "number" else piece[0]))
    clauses[-1] += words(text[position:])
    kept = [(token, i) for i, clause in enumerate(clauses) for token in clause if token not in _WEIGHTLESS]
    return Wording([token for token, _ in kept], [_stem(token) for token, _ in kept], [i for _, i in kept])


def _stem(token: str) -> str:
    """Cut short, so that most English and Russian endings make no difference."""
    return token if token.startswith(NUMBER) else token[:_STEM_LENGTH].removesuffix("s") or token


def _value(number: str) -> str:
    """The same digits for "1,200", "twelve hundred", "一千二百" and "一千二"."""
    parts = re.findall(rf"{_DIGITS}|{_NUMERAL}|[a-zа-я]+", number)
    if len(number) > 100:
        return number
    named = [_NUMERALS.get(part, _NUMBER_WORDS.get(part)) for part in parts]
    if len(parts) > 1 and all(value is not None and value < 10 for value in named):
        return "".join(map(str, named))
    if len(parts) > 2 and parts[-2] in "百千万" and parts[-1] in "一二三四五六七八九":
        named[-1] = _NUMERALS[parts[-1]] * _NUMERALS[parts[-2]] // 10
    terms: list[Decimal] = []
    for part, value in zip(parts, named, strict=True):
        if value is None:
            terms.append(Decimal(part.replace(",", "").replace("−", "-")))
            continue
        # A unit multiplies the smaller terms before it: (two hundred + five) thousand.
        smaller = []
        while value >= 10 and str(value).rstrip("0") == "1" and terms and terms[-1] < value:
            smaller.append(terms.pop())
        terms.append((sum(smaller) or Decimal(1)) * value)
    return f"{sum(terms, Decimal(0)).normalize():f}"
