"""The loop as a LangGraph state graph. Its state holds ids; the store holds the data."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any, TypedDict

import langsmith
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.config import get_config
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, interrupt

from calibrator.loop import sealed, steps
from calibrator.loop.study import Study
from calibrator.records import Decision, Run, RunStatus
from calibrator.store.database import storage_errors


class State(TypedDict, total=False):
    run: int
    stop: RunStatus | None
    decision: str | None


def build_graph(study: Study) -> StateGraph[State]:
    def run_of(state: State) -> Run:
        return study.history.run(state["run"])

    def score(state: State) -> None:
        steps.score(study, run_of(state))

    def measure(state: State) -> State:
        return {"stop": steps.reason_to_stop(study, steps.measure_round(study, run_of(state)))}

    def propose(state: State) -> State:
        return {"stop": None if steps.draft(study, run_of(state)) else "plateau"}

    def trial(state: State) -> None:
        steps.try_drafts(study, run_of(state))

    def review(state: State) -> State:
        # On resuming, this node starts again from its first line, so it does nothing but ask.
        waiting = steps.with_status(study, run_of(state), "waiting")
        return {"decision": interrupt({"proposals": [proposal.id for proposal in waiting]})}

    def apply(state: State) -> None:
        # A crash can leave an earlier decision in the state, unapplied. The one being made now comes first.
        decision = get_config()["configurable"].get("decision") or state["decision"]
        steps.apply(study, run_of(state), Decision.model_validate_json(decision or ""))

    def confirm(state: State) -> None:
        sealed.confirm(study, run_of(state), state["stop"] or "plateau")

    def after_applying(state: State) -> str:
        if steps.with_status(study, run_of(state), "drafted"):
            return "trial"
        return "review" if steps.with_status(study, run_of(state), "waiting") else "score"

    graph = StateGraph(State)
    for node in (score, measure, propose, trial, review, apply, confirm):
        graph.add_node(node.__name__, node)
    graph.add_edge(START, "score")
    graph.add_edge("score", "measure")
    graph.add_conditional_edges("measure", lambda state: "confirm" if state["stop"] else "propose")
    graph.add_conditional_edges("propose", lambda state: "confirm" if state["stop"] else "trial")
    graph.add_edge("trial", "review")
    graph.add_edge("review", "apply")
    graph.add_conditional_edges("apply", after_applying)
    graph.add_edge("confirm", END)
    return graph


class Loop:
    """One run's thread of the graph. Use it only under the project's lock."""

    def __init__(self, study: Study, run: int, saver: SqliteSaver) -> None:
        self._run = run
        self._graph = build_graph(study).compile(checkpointer=saver)
        self._config: RunnableConfig = {"configurable": {"thread_id": str(run)}}

    def advance(self) -> None:
        """Starts, or goes on from the last checkpoint, until a review is due or the run ends."""
        started = self._graph.get_state(self._config).created_at is not None
        self._invoke(None if started else State(run=self._run))

    def decide(self, decision: Decision) -> None:
        """Applies one decision and tries a revision, but leaves the next round to `advance`."""
        answer = decision.model_dump_json()
        if not self._graph.get_state(self._config).interrupts:
            self._invoke(None, answer)
        # Addressed by id, so that a repeated answer cannot land on a later question.
        for question in self._graph.get_state(self._config).interrupts:
            self._invoke(Command(resume={question.id: answer}), answer)

    def _invoke(self, start: State | Command[Any] | None, decision: str | None = None) -> None:
        config: RunnableConfig = {"configurable": {**self._config["configurable"], "decision": decision}}
        # Tracing settings inherited from the environment would upload the run.
        with langsmith.tracing_context(enabled=False):
            self._graph.invoke(start, config, durability="sync", interrupt_before=["score"] if decision else None)


@contextmanager
def open_loop(study: Study, run: int) -> Iterator[Loop]:
    path = study.database.path.with_name("checkpoints.db")
    with storage_errors(path), closing(sqlite3.connect(path, check_same_thread=False)) as connection:
        # With no types allowed, a checkpoint from someone else's project cannot run code.
        yield Loop(study, run, SqliteSaver(connection, serde=JsonPlusSerializer(allowed_msgpack_modules=None)))
