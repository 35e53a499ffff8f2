"""The computed dimensions, for texts outside any project."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import pandas as pd

from calibrator.api import inputs
from calibrator.api.isolation import Warner, leaving_no_trace
from calibrator.core.computed import Computed
from calibrator.core.settings import Settings
from calibrator.files.yaml import validate
from calibrator.workbench import Workbench


def measure(
    metric: str,
    samples: inputs.SamplesLike,
    *,
    text: Sequence[str] = ("text",),
    id: str | None = None,
    group: str | None = None,
    embeddings: inputs.JudgeLike | None = None,
    store: Path | str = inputs.STORE,
    yes: bool = False,
    **options: Any,
) -> pd.DataFrame:
    """A row for each sample. `options` are those of a rubric's `computed` entry, such as `n` or `corpus`."""
    if "corpus" in options:
        options["corpus"] = str(Path(options["corpus"]).absolute())
    spec = validate({"name": metric, "metric": metric, "weight": 0, **options}, Computed, "The metric")
    with leaving_no_trace(), inputs.as_file(inputs.as_table(samples)) as path:
        source = {"path": str(path.absolute()), "id": id, "text": text, "group": group}
        model = inputs.as_judge(embeddings or Settings.model_fields["embeddings"].default)
        fields = {"rubric": "none", "samples": source, "judges": [model], "embeddings": model}
        with closing(Workbench(store, Warner(yes), settings=validate(fields, Settings, "The settings"))) as workbench:
            outcomes = workbench.measure(spec)
    rows = [(sample, *outcome[:3]) for sample, outcome in outcomes.items()]
    return pd.DataFrame(rows, columns=["sample_id", "score", "reason", "error"]).astype({"score": float})
