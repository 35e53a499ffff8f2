"""The loop as a LangGraph state graph. It keeps no position of its own: the store shows where a run stands."""

from typing import TypedDict

import langsmith
from langgraph.graph import END, START, StateGraph

from calibrator.core.records import Decision, Run, RunStatus
from calibrator.loop import rulings, sealed, steps
from calibrator.project.open_project import OpenProject


class State(TypedDict, total=False):
    run: int
    stop: RunStatus | None
    decision: Decision


def build_graph(project: OpenProject) -> StateGraph[State]:
    def run_of(state: State) -> Run:
        """A new total may have been kept while it was paused, and its edits must build on that."""
        return project.history.run(state["run"]).model_copy(update={"version": project.history.latest_number()})

    def has(state: State, status: str) -> bool:
        return bool(steps.with_status(project, run_of(state), status))

    def score(state: State) -> None:
        steps.score(project, run_of(state))

    def measure(state: State) -> State:
        measured = steps.measure_round(project, run_of(state))
        stop = steps.reason_to_stop(project, measured)
        failing = stop in (None, "plateau") and not measured.measurement.passed
        ruled = failing and rulings.invite(project, run_of(state), stalled=stop == "plateau")
        return {"stop": steps.reason_to_stop(project, measured) if ruled else stop}

    def propose(state: State) -> State:
        while not steps.draft(project, run_of(state)):
            stop = steps.with_nothing_to_try(project.history.rounds(state["run"])[-1])
            if stop != "plateau" or not rulings.invite(project, run_of(state), stalled=True):
                return {"stop": stop}
        return {"stop": None}

    def trial(state: State) -> None:
        steps.try_drafts(project, run_of(state))

    def apply(state: State) -> None:
        steps.apply(project, run_of(state), state["decision"])

    def confirm(state: State) -> None:
        sealed.confirm(project, run_of(state), state["stop"] or "plateau")

    def position(state: State) -> str:
        """With no proposal open, the round begins again, which stored replies make free."""
        if "decision" in state:
            return "apply"
        if has(state, "drafted"):
            return "trial"
        return END if has(state, "waiting") else "score"

    graph = StateGraph(State)
    for node in (score, measure, propose, trial, apply, confirm):
        graph.add_node(node.__name__, node)
    graph.add_conditional_edges(START, position)
    graph.add_edge("score", "measure")
    graph.add_conditional_edges("measure", lambda state: "confirm" if state["stop"] else "propose")
    graph.add_conditional_edges("propose", lambda state: "confirm" if state["stop"] else "trial")
    graph.add_conditional_edges("apply", lambda state: "trial" if has(state, "drafted") else END)
    graph.add_edge("trial", END)
    graph.add_edge("confirm", END)
    return graph


class Loop:
    """One run's way through the graph. Use it only under the project's lock."""

    def __init__(self, project: OpenProject, run: int) -> None:
        self._run = run
        self._graph = build_graph(project).compile()

    def advance(self) -> None:
        """Goes on until a review is due or the run ends."""
        self._invoke(State(run=self._run))

    def decide(self, decision: Decision) -> None:
        """Applies one decision and tries a revision, but leaves the next round to `advance`."""
        self._invoke(State(run=self._run, decision=decision))

    def _invoke(self, start: State) -> None:
        # Tracing settings inherited from the environment would upload the run.
        with langsmith.tracing_context(enabled=False):
            self._graph.invoke(start)
