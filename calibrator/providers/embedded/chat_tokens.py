"""A chat model's tokens. Only its template can hold a special one."""

import json
import re
from functools import lru_cache
from pathlib import Path

from tokenizers import Tokenizer

from calibrator.providers.embedded.catalog import ChatTemplate

END = ""
"""Stands for whichever token ends an answer that could also go on, as 1 could to 10."""

_JSON_MARKS = tuple(',"[]{}')
_ENDINGS = (*_JSON_MARKS, ".", "Ġ", "Ċ")  # The last two spell a space and a line break.
_ENDS_A_STRING = re.compile(r'(?<!\\)"|Ċ')


class ChatTokens:
    def __init__(self, folder: Path, template: ChatTemplate) -> None:
        description = json.loads((folder / "tokenizer.json").read_bytes())
        self.special: list[str] = [token["content"] for token in description["added_tokens"]]
        self._marks = re.compile(f"({'|'.join(map(re.escape, self.special))})")
        # Without its added tokens, since some of them, such as <think>, are not flagged as special.
        self._plain = Tokenizer.from_str(json.dumps({**description, "added_tokens": [], "truncation": None}))
        self._template = template
        self._ids = self._plain.get_vocab()
        self.string_endings = [*self.special, *filter(_ENDS_A_STRING.search, self._ids)]
        self.rows_for = lru_cache(maxsize=256)(self._rows_for)

    def opening(self, system: str) -> list[str]:
        return self._fill(self._template.opening, system=system)

    def closing(self, message: str) -> list[str]:
        return self._fill(self._template.closing, message=message)

    def of(self, text: str) -> list[str]:
        return self._plain.encode(text, add_special_tokens=False).tokens

    def text(self, tokens: list[str]) -> str:
        return self._plain.decode([self._ids[token] for token in tokens if token not in self.special])

    def _fill(self, template: str, **texts: str) -> list[str]:
        parts = self._marks.split(template)
        return [t for part in parts for t in ([part] if part in self.special else self.of(part.format(**texts)))]

    def _rows_for(self, branches: tuple[str, ...]) -> list[list[int]]:
        """For each of the rival next tokens, the rows of the vocabulary that count for it.

        Punctuation fuses with what follows, so a model that means to close a list may say `"]` or `"]},`.
        """
        rows = {branch: [self._ids[branch]] if branch else [] for branch in branches}
        if fusing := sorted((b for b in branches if b == END or b.endswith(_JSON_MARKS)), key=len, reverse=True):
            for token, row in self._ids.items():
                meant = next((b for b in fusing if token.startswith(b or _ENDINGS)), None)
                if meant is not None and token not in rows:
                    rows[meant].append(row)
        return [sorted(own) for own in rows.values()]
