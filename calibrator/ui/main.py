"""The app's frame, and what every page shows above its own content."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import streamlit as st
from streamlit import config, net_util

from calibrator.core.errors import CalibratorError, Remedy
from calibrator.core.process import collect_garbage_rarely
from calibrator.core.settings import RubricChoice
from calibrator.core.words import plural
from calibrator.present import STYLE
from calibrator.ui import actions, drafting, kept, session, work
from calibrator.ui.markup import callout, explained, note, show_lapses
from calibrator.ui.navigation import WITHOUT_A_PROJECT, Header, Step, next_step
from calibrator.ui.pages import (
    analyze,
    disagreements,
    overview,
    people,
    publish,
    ranking,
    results,
    review,
    rubric,
    rulings,
    settings,
    start,
    totals,
)
from calibrator.ui.session import PageState

_STYLE = STYLE + Path(__file__).with_name("style.css").read_text(encoding="utf-8")
_FILE_CHOICES: dict[RubricChoice, str] = {"ignore": "Go on with the current version", "use": "Use the file"}

PROJECT_PAGES: dict[str, Callable[[PageState], None]] = {
    "overview": overview.page,
    "disagreements": disagreements.page,
    "review": review.page,
    "rulings": rulings.page,
    "rubric": rubric.page,
    "results": results.page,
    "totals": totals.page,
    "ranking": ranking.page,
    "people": people.page,
    "publish": publish.page,
    "settings": settings.page,
}


@st.cache_resource(show_spinner=False)
def _prepare_process() -> None:
    """Once, however the app was started."""
    collect_garbage_rarely()
    # Streamlit would ask a web service for this machine's address when another site's page knocks.
    net_util.get_external_ip = lambda: None  # type: ignore[assignment]
    # Otherwise a double click draws the page on two threads at once, and one can use up the other's click.
    config.set_option("runner.fastReruns", False)
    # A kept field has both a default, which clearing it returns to, and a value set in the session state.
    config.set_option("global.disableWidgetStateDuplicationWarning", True)


def main() -> None:
    _prepare_process()
    folder = session.project_folder()
    st.set_page_config(page_icon="🎯", layout="wide")
    st.html(f"<style>{_STYLE}</style>")
    st.html(actions.IGNORE_DOUBLE_CLICKS + kept.SEND_TEXT_AS_TYPED, unsafe_allow_javascript=True)

    def draw() -> None:
        name = (chosen.url_path or "overview") if folder or chosen.url_path == "analyze" else "start"
        st.set_page_config(page_title=" · ".join([name.capitalize(), *([folder.name] if folder else []), "Calibrator"]))
        header = Header(pages, name, folder)
        with actions.reporting():
            try:
                _page(name, folder, header)
            except CalibratorError as error:
                callout("bad", "Something needs mending first", explained(error))
                st.button("Check again")

    # The same pages with a project and without, so that an address always finds its page.
    pages = {
        path: st.Page(draw, title=path.capitalize() or "Home", url_path=path, default=not path)
        for path in ("", *PROJECT_PAGES, *WITHOUT_A_PROJECT)
    }
    chosen = st.navigation(list(pages.values()), position="hidden")
    if target := st.session_state.pop("go to", None):
        st.switch_page(pages[target], query_params=session.address(folder))
    chosen.run()


def _page(name: str, folder: Path | None, header: Header) -> None:
    if folder is None and (named := st.query_params.get("project")):
        callout("warn", "That project is not there", f"{named} may have been moved or renamed. Open it under Start.")
    if folder and name in PROJECT_PAGES:
        with session.TURN:
            if drafting.is_open(workbench := session.workbench_for(folder)):
                header.point_to(Step("draft a rubric", "rubric"))
                drafting.page(workbench)
            else:
                project = PageState(folder)
                header.point_to(next_step(project.workbench, project.busy))
                _project_page(name, project)
    elif name == "analyze":
        analyze.page()
    else:
        start.page()


def _project_page(name: str, project: PageState) -> None:
    _frame(name, project)
    if project.workbench.judge_names or name == "settings":
        PROJECT_PAGES[name](project)
    else:
        callout("info", "This project has no judges yet", "Choose two, and you can begin.")
        if st.button("Choose judges", type="primary"):
            session.go_to("settings")


def _frame(name: str, project: PageState) -> None:
    st.title(name.capitalize(), anchor=False)
    samples = plural(len(project.workbench.samples), "sample")
    version, judges = project.version, ", ".join(project.workbench.judge_names) or "none yet"
    reference = project.workbench.settings.reference
    standard = f" · reference, in place of people: {reference.name}" if reference else ""
    note(f"{version.rubric.name}, version {version.number} · {samples} · judges: {judges}{standard}")
    work.status(name, project)
    with st.container():
        if project.rubric_file_problem and project.rubric_file_problem.remedy is Remedy.CHOOSE_RUBRIC:
            _ask_about_rubric_file(project)
        elif project.rubric_file_problem:
            callout("bad", "The rubric file cannot be read", explained(project.rubric_file_problem))
        if not project.busy:
            drafting.remind(name, project.workbench, project.job)


def _ask_about_rubric_file(project: PageState) -> None:
    callout("warn", "Which rubric should count?", f"{project.rubric_file_problem} Either way, the history keeps them.")
    show_lapses("If you use the file", project.workbench.lapses(project.workbench.rubric_in_file()))
    with st.container(horizontal=True):
        for choice, label in _FILE_CHOICES.items():
            actions.button(label, partial(project.workbench.read_rubric_file, choice), disabled=project.busy)
