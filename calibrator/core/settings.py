"""A project's settings: `calibrator.yaml`."""

from collections.abc import Iterable
from itertools import combinations
from pathlib import PureWindowsPath
from typing import Literal, NamedTuple, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from calibrator.core.layout import Layout
from calibrator.core.rubric import Kind
from calibrator.core.sample import SampleSource
from calibrator.core.strict import Name, Strict, Text

SETTINGS_FILE = "calibrator.yaml"
STATE_FOLDER = ".calibrator"


class Price(Strict):
    """In US dollars a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)

    def cost(self, prompt_tokens: float, completion_tokens: float) -> float:
        return (prompt_tokens * self.input + completion_tokens * self.output) / 1e6


class Budget(Strict):
    """For all that the project has ever spent."""

    dollars: float | None = Field(default=None, ge=0)
    tokens: int | None = Field(default=None, ge=0)

    @model_validator(mode="before")
    @classmethod
    def _ask_for_the_unit(cls, data: object) -> object:
        if isinstance(data, str | int | float):
            raise ValueError("say in what: `budget: {dollars: 5}` or `budget: {tokens: 2000000}`")
        return data

    @property
    def is_set(self) -> bool:
        return self.dollars is not None or self.tokens is not None

    def is_above(self, other: "Budget") -> bool:
        """Whether it raises or removes one of the other's limits."""
        limits = ((self.dollars, other.dollars), (self.tokens, other.tokens))
        return any(old is not None and (new is None or new > old) for new, old in limits)


class Abilities(NamedTuple):
    """What a model can do."""

    backend: Literal["hosted", "embedded", "function"]
    write: bool
    """It takes a chat prompt, so it can compare samples, give reasons and draft edits."""
    vary: bool
    """It may answer one request in two ways, so asking again tells something."""
    bill: bool
    weigh: bool = False
    """It is asked how likely each answer is, for one dimension at a time, and gives no reason with its score."""

    @property
    def explain_later(self) -> bool:
        return self.write and self.weigh


_HOSTED = Abilities("hosted", write=True, vary=True, bill=True)
_EMBEDDED_CHAT = Abilities("embedded", write=True, vary=False, bill=False, weigh=True)
# By model, or else by provider.
_ABILITIES = {
    "embedded/granite-3.3-2b": _EMBEDDED_CHAT,
    "embedded/smollm3-3b": _EMBEDDED_CHAT,
    "embedded": _EMBEDDED_CHAT._replace(write=False),
    "function": Abilities("function", write=False, vary=True, bill=False),
}


def public_name(model: str) -> str:
    """For files that are passed on. A local server often names its model by a file's path."""
    path = PureWindowsPath(model)
    return path.name if path.anchor or model.startswith(("~", ".")) else model


class Judge(Strict):
    """A model and how to call it. The proposer is written the same way."""

    model: Text
    name: Name
    api_base: str | None = None
    api_key_env: str | None = None
    api_version: str | None = None
    revision: str | None = None
    """Any label. Changing it sets the stored replies aside, as when a server's model changed under its name."""
    concurrency: int = Field(default=8, ge=1, le=500)
    temperature: float | None = Field(default=0.0, ge=0, le=2)
    max_tokens: int = Field(default=2048, ge=1)
    reasoning_effort: str | None = None
    structured_output: bool = True
    logprobs: bool = False
    """Weight the score by the probabilities that the provider gives."""
    vision: bool | None = None
    """Whether it can see images. None leaves that to litellm's list of models."""
    replicates: int | None = Field(default=None, ge=1, le=25)
    requests_per_minute: int | None = Field(default=None, ge=1)
    tokens_per_minute: int | None = Field(default=None, ge=1)
    price: Price | None = None
    timeout: float = Field(default=120.0, gt=0)

    @model_validator(mode="before")
    @classmethod
    def _name_after_model(cls, data: object) -> object:
        fields = {"model": data} if isinstance(data, str) else data
        if isinstance(fields, dict) and "name" not in fields:
            return {"name": str(fields.get("model")).rsplit("/", 1)[-1][:100], **fields}
        return fields

    @field_validator("model")
    @classmethod
    def _check_provider(cls, model: str) -> str:
        if "/" not in model.strip("/"):
            raise ValueError(
                f"{model!r} names no provider. Write provider/model, as in anthropic/claude-haiku-4-5. "
                f"For a model on a server of your own, write openai/{model} and give its api_base"
            )
        return model

    @field_validator("api_base")
    @classmethod
    def _check_address(cls, address: str | None) -> str | None:
        if address is None:
            return None
        try:
            parts = urlsplit(address.strip())
            is_whole = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:  # The port is no number, or a bracket is left open.
            is_whole = False
        if not is_whole:
            raise ValueError("write a whole address, such as http://127.0.0.1:8000/v1")
        if parts.username or parts.password or parts.query:
            raise ValueError("leave keys out of the address. Put the key in .env and name it in api_key_env")
        return address.strip().rstrip("/")

    @field_validator("api_key_env")
    @classmethod
    def _check_variable(cls, name: str | None) -> str | None:
        if name is not None and not (name.isidentifier() and name.isupper() and ("_" in name or len(name) < 16)):
            raise ValueError("give the name of a variable, such as MY_SERVER_KEY, and put the key in .env")
        return name

    @property
    def provider(self) -> str:
        return self.model.split("/", 1)[0]

    @property
    def public_model(self) -> str:
        return f"{self.provider}/{public_name(self.model.split('/', 1)[1])}"

    @property
    def can(self) -> Abilities:
        return _ABILITIES.get(self.model) or _ABILITIES.get(self.provider, _HOSTED)

    @property
    def identity(self) -> dict[str, object]:
        """The settings that can change a reply."""
        incidental = {"name", "api_key_env", "concurrency", "timeout", "replicates", "price"}
        incidental |= {"requests_per_minute", "tokens_per_minute", "vision"}
        return self.model_dump(exclude=incidental, exclude_none=True)


def default_writer(judges: Iterable[Judge]) -> Judge | None:
    """The first judge that can write, hosted if there is one."""
    return min((judge for judge in judges if judge.can.write), key=lambda judge: judge.can.weigh, default=None)


class Stop(Strict):
    rule: Literal["both", "either"] = "both"
    correlation: Literal["pearson", "spearman"] = "pearson"
    min_correlation: float = Field(default=0.75, ge=-1, le=1)
    max_mad: float | None = Field(default=None, ge=0)
    min_kappa: float | None = Field(default=None, ge=-1, le=1)
    """With `min_agreed`, the thresholds for categories. Setting either makes them those for pass/fail too."""
    min_agreed: float | None = Field(default=None, ge=0, le=1)
    min_coverage: float = Field(default=0.9, gt=0, le=1)
    max_rounds: int = Field(default=6, ge=0, le=100)
    patience: int = Field(default=2, ge=1)
    """Rounds in a row without an approved edit, after which a dimension is left alone."""

    def mad_limit(self, span: float) -> float:
        return span / 8 if self.max_mad is None else self.max_mad

    def goes_by_labels(self, kind: Kind) -> bool:
        return kind == "categories" or (kind == "pass_fail" and (self.min_kappa, self.min_agreed) != (None, None))

    @property
    def kappa_limit(self) -> float:
        return 0.7 if self.min_kappa is None else self.min_kappa

    @property
    def agreed_limit(self) -> float:
        return 0.8 if self.min_agreed is None else self.min_agreed


class Diagnosis(Strict):
    low_correlation: float | None = Field(default=None, ge=-1, le=1)
    high_mad: float | None = Field(default=None, ge=0)
    divergence: float | None = Field(default=None, ge=0)

    def divergent_gap(self, span: float) -> float:
        return span / 4 if self.divergence is None else self.divergence


class Edits(Strict):
    candidates: int = Field(default=6, ge=1, le=12)
    max_anchors: int = Field(default=8, ge=0)
    max_growth: int = Field(default=4000, ge=0)
    """Characters that the loop may add to one dimension, beyond the user's own text."""
    align: bool = True
    """Whether to propose a fitted map that takes out differences in the judges' use of the scale."""


class Rules(Strict):
    """What it takes to measure and diagnose ratings."""

    stop: Stop = Stop()
    diagnosis: Diagnosis = Diagnosis()
    seed: int = Field(default=0, ge=0)


class Settings(Rules):
    rubric: Text
    samples: SampleSource
    judges: tuple[Judge, ...] = Field(max_length=12)
    proposer: Judge | None = None
    calls: Literal["per_dimension", "joint"] = "per_dimension"
    replicates: int = Field(default=1, ge=1, le=25)
    human_ratings: Text | None = None
    human_ratings_layout: Layout = Layout()
    """Which of that file's columns hold what, where its headers leave it open."""
    reference: Judge | None = None
    """A strong model whose ratings stand in for people's."""
    reference_samples: int = Field(default=200, ge=1)
    """How many samples, picked at random, the reference rates."""
    target: Literal["judges", "humans"] = "judges"
    embeddings: Judge = Judge(name="embeddings", model="embedded/multilingual-minilm")
    budget: Budget = Budget()
    edits: Edits = Edits()

    @field_validator("judges", mode="before")
    @classmethod
    def _allow_no_judges_yet(cls, judges: object) -> object:
        return () if judges is None else judges

    @field_validator("proposer", "reference", mode="before")
    @classmethod
    def _read_none(cls, model: object) -> object:
        return None if isinstance(model, str) and model.lower() == "none" else model

    @field_validator("proposer")
    @classmethod
    def _check_proposer_writes(cls, proposer: Judge | None) -> Judge | None:
        if proposer and not proposer.can.write:
            raise ValueError(f"{proposer.model} cannot write edits. Name a chat model, or write none")
        return proposer

    @model_validator(mode="after")
    def _check_judges_differ(self) -> Self:
        for a, b in combinations(self.judges, 2):
            if a.name.casefold() == b.name.casefold():
                raise ValueError(f"two judges are named {a.name!r}. Give each its own name")
        return self

    @model_validator(mode="after")
    def _check_reference(self) -> Self:
        if self.reference and self.human_ratings:
            raise ValueError("`reference` stands in for people, and `human_ratings` names their ratings. Keep one")
        if self.reference and self.reference.name.casefold() in (judge.name.casefold() for judge in self.judges):
            raise ValueError(
                f"{self.reference.name!r} is both the reference and a judge, so it would be measured against itself. "
                "Take it out of `judges`, or name another model as `reference`"
            )
        return self

    @property
    def raters(self) -> tuple[Judge, ...]:
        """The judges, and any reference."""
        return (*self.judges, self.reference) if self.reference else self.judges

    @property
    def writer(self) -> Judge | None:
        """The proposer in force: the one named, or else one of the judges."""
        if "proposer" in self.model_fields_set:
            return self.proposer
        return default_writer(self.judges)


RubricChoice = Literal["use", "ignore"]
