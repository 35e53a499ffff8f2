"""Respells text in characters that a model knows, or refuses it. No meaning is dropped unnoticed."""

import re
import unicodedata
from collections.abc import Callable

from calibrator.core.errors import Unrateable

_STAND_INS = {"{": "(", "}": ")", "`": "'"}
_LATIN_LETTER = re.compile(r"LATIN (SMALL|CAPITAL) (?:LETTER|LIGATURE) (?:DOTLESS )?(\w{1,2})(?: WITH .+)?")
# Control and format characters, and marks that only decorate the character before them.
_SILENT_CATEGORIES = {"Cc", "Cf", "Mn", "Me"}
# A Greek letter on its own is a symbol, as in "5 μg". Two in a row are Greek.
_LONE_GREEK = re.compile(r"(?<![\u0370-\u03ff])[\u0370-\u03ff](?![\u0370-\u03ff])")


def respell(text: str, part: str, knows: Callable[[str], bool]) -> str:
    """`part` names the text in a refusal, and `knows` says if the tokenizer can represent a character."""
    text = unicodedata.normalize("NFC", text)
    # Both tokenizers can spell out some other scripts, but neither model understands them.
    for character in dict.fromkeys(_LONE_GREEK.sub("", text)):
        if _is_foreign(character):
            raise Unrateable(
                f"The {part} contains {character!r}, and the embedded judges read English only. "
                "Use another judge for it."
            )
    return text.translate({ord(c): _stand_in(c) for c in set(text) if not (c.isspace() or knows(c))})


def _is_foreign(character: str) -> bool:
    name = unicodedata.name(unicodedata.normalize("NFKC", character)[0], "")
    category = unicodedata.category(character)
    if category in {"Lu", "Ll", "Lt", "Lo"}:
        return not name.startswith("LATIN") and character != "\N{MICRO SIGN}"
    return category in {"Cs", "Co", "Cn"}


def _stand_in(character: str) -> str:
    """A letter without its accent, or a symbol's name: T5 has no "ñ", "<" or emoji."""
    if unicodedata.category(character) in _SILENT_CATEGORIES:
        return ""
    name = unicodedata.name(character)
    if letter := _LATIN_LETTER.fullmatch(name):
        return letter[2].lower() if letter[1] == "SMALL" else letter[2]
    return _STAND_INS.get(character, f" ({name.lower()}) ")
