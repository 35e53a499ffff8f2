"""The loop as a LangGraph state graph. It keeps no position of its own: the store shows where a run stands."""

from typing import TypedDict

import langsmith
from langgraph.graph import END, START, StateGraph

from calibrator.loop import sealed, steps
from calibrator.loop.study import Study
from calibrator.records import Decision, Run, RunStatus


class State(TypedDict, total=False):
    run: int
    stop: RunStatus | None
    decision: Decision


def build_graph(study: Study) -> StateGraph[State]:
    def run_of(state: State) -> Run:
        return study.history.run(state["run"])

    def has(state: State, status: str) -> bool:
        return bool(steps.with_status(study, run_of(state), status))

    def score(state: State) -> None:
        steps.score(study, run_of(state))

    def measure(state: State) -> State:
        return {"stop": steps.reason_to_stop(study, steps.measure_round(study, run_of(state)))}

    def propose(state: State) -> State:
        return {"stop": None if steps.draft(study, run_of(state)) else "plateau"}

    def trial(state: State) -> None:
        steps.try_drafts(study, run_of(state))

    def apply(state: State) -> None:
        steps.apply(study, run_of(state), state["decision"])

    def confirm(state: State) -> None:
        sealed.confirm(study, run_of(state), state["stop"] or "plateau")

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

    def __init__(self, study: Study, run: int) -> None:
        self._run = run
        self._graph = build_graph(study).compile()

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
