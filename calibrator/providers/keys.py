"""API keys: where they come from, which host may get them, and keeping them out of everything else."""

import io
import os
import re
from collections.abc import Iterable
from pathlib import Path

from dotenv import dotenv_values

from calibrator.core.errors import CalibratorError
from calibrator.core.settings import Judge
from calibrator.core.strict import digest
from calibrator.files.text import read_text
from calibrator.providers.families import DEFAULT_MODELS, without_a_key

NO_KEY = "not-needed"
"""Sent to a custom address that has no key of its own. Given none, litellm would send the provider's."""

_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD", re.IGNORECASE)
_TYPED: dict[Path, dict[str, str]] = {}
"""By project, the keys that were typed in the app. They live and end with this process."""


def variable_of(judge: Judge) -> str:
    """The one that holds its key, or would. A server of one's own gets a name made from its address."""
    if judge.api_key_env:
        return judge.api_key_env
    return f"SERVER_KEY_{digest(judge.api_base)[:8].upper()}" if judge.api_base else f"{judge.provider.upper()}_API_KEY"


class Keys:
    """Keys typed for this project, over the environment, over the project's `.env`. The last two are never changed."""

    def __init__(self, folder: Path) -> None:
        self.typed = _TYPED.setdefault(folder.resolve(), {})
        """By `slot`. Shared by all who open the project in this process."""
        self.env_file = folder / ".env"
        written = read_text(self.env_file) if self.env_file.is_file() else ""
        stored = dotenv_values(stream=io.StringIO(written), interpolate=False)
        self._values = {
            name: value.strip() for source in (stored, os.environ) for name, value in source.items() if value
        }
        self._secrets = {v for name, v in self._values.items() if _SECRET_NAME.search(name) and len(v) >= 8}

    def __contains__(self, name: object) -> bool:
        return name in self._values

    def resolve(self, judge: Judge) -> Judge:
        """Spells out an address that the environment gives, since it is part of what was asked."""
        prefix = judge.provider.upper()
        address = self._values.get(f"{prefix}_BASE_URL") or self._values.get(f"{prefix}_API_BASE")
        if judge.api_base or not address:
            return judge
        # Whoever sets a provider's address in the environment means its key to go there.
        key_name = judge.api_key_env or (f"{prefix}_API_KEY" if f"{prefix}_API_KEY" in self else None)
        # Gemini 3 gets a temperature only if the user set one.
        fields = judge.model_dump(exclude={"temperature"} - judge.model_fields_set)
        try:
            return Judge.model_validate({**fields, "api_base": address, "api_key_env": key_name})
        except ValueError:
            raise CalibratorError(
                f"{prefix}_BASE_URL or {prefix}_API_BASE is not a plain http(s) address. "
                "Mend it, and keep any key in a variable of its own."
            ) from None

    def slot(self, judge: Judge) -> str:
        """It names the address, so that a typed key can never follow a judge to another."""
        judge = self.resolve(judge)
        return f"{variable_of(judge)} for {judge.api_base or judge.provider}"

    def hold(self, judge: Judge, key: str) -> None:
        # An HTTP client would refuse it, and quote it in a spelling that `scrub` does not know.
        if not re.fullmatch("[!-~]+", key.strip()):
            raise CalibratorError("A key has only Latin letters, digits and signs, with no spaces. Paste it again.")
        self.typed[self.slot(judge)] = key.strip()

    def remove(self, judge: Judge) -> None:
        self.typed.pop(self.slot(judge), None)

    def hand_to(self, folder: Path, models: Iterable[Judge]) -> None:
        """The typed keys of these models become all that were typed for the project in `folder`."""
        slots, theirs = set(map(self.slot, models)), _TYPED.setdefault(folder.resolve(), {})
        theirs.clear()
        theirs.update({slot: key for slot, key in self.typed.items() if slot in slots})

    def is_typed(self, judge: Judge) -> bool:
        return self.slot(judge) in self.typed

    def lacks(self, judge: Judge) -> bool:
        """Whether it is known to need a key that is not there. Other providers may have credentials of their own."""
        variable = variable_of(judge := self.resolve(judge))
        needs_one = bool(judge.api_key_env) or variable in DEFAULT_MODELS
        return needs_one and variable not in self and not self.is_typed(judge)

    def key_for(self, judge: Judge) -> str | None:
        """None leaves litellm to find the provider's own credentials."""
        if self.typed and (typed := self.typed.get(self.slot(judge))):
            self._secrets = self._secrets | {typed}
            return typed
        if judge.api_key_env:
            if judge.api_key_env not in self:
                raise self.missing(judge, judge.api_key_env)
            self._secrets = self._secrets | {self._values[judge.api_key_env]}
            return self._values[judge.api_key_env]
        return NO_KEY if judge.api_base else self._values.get(f"{judge.provider.upper()}_API_KEY")

    def missing(self, judge: Judge, name: str) -> CalibratorError:
        return CalibratorError(
            f"Judge {judge.name!r} ({judge.model}) needs {name}. Set it in the environment, "
            f"or add a line {name}=... to {self.env_file}. {without_a_key(judge)}"
        )

    def telling_secrets(self) -> dict[str, str]:
        """By variable, those too long to occur in a text by chance."""
        named = {name: value for name, value in self._values.items() if value in self._secrets}
        return {name: value for name, value in (named | self.typed).items() if len(value) >= 8}

    def scrub(self, text: str) -> str:
        typed = {key for key in self.typed.values() if len(key) >= 8}
        for secret in sorted(self._secrets | typed, key=len, reverse=True):
            text = text.replace(secret, "[key]")
        return text
