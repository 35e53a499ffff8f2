"""The offer to score samples, with its cost."""

from functools import partial
from pathlib import Path

from calibrator.core.spending import Estimate
from calibrator.ui import actions, forms, work
from calibrator.ui.caching import cached
from calibrator.ui.session import PageState
from calibrator.workbench import Workbench
from calibrator.workbench.jobs import Job


@cached(show_spinner="Working out the cost")
def _estimate(workbench: Workbench, version: int, samples: Path | None, judge: str | None, stamp: object) -> Estimate:
    return workbench.estimate_scoring(version, samples, judge=judge)


def offer_scoring(
    project: PageState, label: str, version: int, samples: Path | None = None, judge: str | None = None
) -> None:
    """The job does just what was estimated, even if a new version has been kept meanwhile."""
    if forms.ask_for_missing_keys(project.workbench):
        return
    work.show_estimate(project.workbench, _estimate(project.workbench, version, samples, judge, project.replies_stamp))
    job = Job(kind="score", version=version, samples=samples and samples.absolute(), judge=judge)
    actions.button(label, partial(project.start, job), key=f"score {version} {samples} {judge}", type="primary")
