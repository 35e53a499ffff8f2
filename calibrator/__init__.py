"""Find where LLM judges read a rubric differently, and mend it with measured edits.

These names, and the functions of `calibrator.metrics`, are the public API. They load on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from calibrator.api.functions import analyze as analyze
    from calibrator.api.functions import grade as grade
    from calibrator.api.functions import load_rubric as load_rubric
    from calibrator.api.functions import rank as rank
    from calibrator.api.functions import score as score
    from calibrator.api.measures import measure as measure
    from calibrator.api.project import Project as Project
    from calibrator.errors import CalibratorError as CalibratorError
    from calibrator.project import Judge as Judge
    from calibrator.records import Proposal as Proposal
    from calibrator.records import Run as Run
    from calibrator.rubric import Dimension as Dimension
    from calibrator.rubric import Rubric as Rubric
    from calibrator.stats.aggregation import power_mean as power_mean

_HOMES = {
    **dict.fromkeys(("analyze", "grade", "load_rubric", "rank", "score"), "api.functions"),
    "measure": "api.measures",
    "Project": "api.project",
    "CalibratorError": "errors",
    "Judge": "project",
    "Proposal": "records",
    "Run": "records",
    "Dimension": "rubric",
    "Rubric": "rubric",
    "power_mean": "stats.aggregation",
}

if not TYPE_CHECKING:
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'calibrator' has no attribute {name!r}")
        return getattr(import_module(f"calibrator.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
