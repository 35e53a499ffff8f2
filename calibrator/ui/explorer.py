"""Where raters part on one dimension: heat maps, distributions, attributes and the ranked samples."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import streamlit as st

from calibrator.agreement import disagreements
from calibrator.agreement.scores import DimensionScores
from calibrator.core.measurement import Finding
from calibrator.core.strict import digest
from calibrator.core.words import plural
from calibrator.present import charts, figures, wording
from calibrator.present.markup import cards, div, table, text
from calibrator.ui.markup import note, show
from calibrator.ui.paging import one_page

VALUES_CHARTED = 14
ROWS_LISTED = 500
ROWS_SHOWN = 10
PAIRS_DRAWN = 12


def _short(name: str) -> str:
    """Long column titles would push the text out of sight. Models' names often differ only at the end."""
    return name if len(name) <= 18 else f"{name[:8]}…{name[-8:]}"


def _open(key: str, place: int) -> None:
    st.session_state[key] = place


@dataclass(frozen=True)
class Explorer:
    observed: DimensionScores
    gap: float
    cell: Callable[[int, str], str]
    """What to show for a row and a rater that has no score."""

    @cached_property
    def _attributes(self) -> dict[str, list[str]]:
        return disagreements.attribute_labels(self.observed)

    @property
    def _is_nominal(self) -> bool:
        return self.observed.scale.kind == "categories"

    def patterns(self, findings: Sequence[Finding]) -> None:
        observed = self.observed
        st.header("Who gave what", anchor=False)
        note("Blue is agreement. Orange cells are samples given different answers.")
        pairs = disagreements.pairs_that_meet(observed)
        if len(pairs) > PAIRS_DRAWN:
            with st.container(horizontal=True):
                rater = st.selectbox("Pairs with", observed.raters, None, placeholder="Anyone", width=260)
                pairs = one_page([pair for pair in pairs if rater in (None, *pair)], PAIRS_DRAWN, "Pairs drawn")
        maps = [figures.heat_map(a, b, *disagreements.confusion(observed, a, b)) for a, b in pairs]
        if len(maps) > 1:
            show(cards(maps, 300))
        columns = st.columns(3 if len(maps) == 1 else 2, gap="medium")
        if len(maps) == 1:
            with columns[0]:
                show(*maps)
        with columns[-2]:
            note("How each uses the scale")
            show(charts.score_distribution(disagreements.distribution(observed)))
        with columns[-1]:
            self._by_attribute(findings)

    def _by_attribute(self, findings: Sequence[Finding]) -> None:
        names = disagreements.telling_attributes(self._attributes, [f.attribute for f in findings if f.attribute])
        if not names:
            return note("Give your samples columns such as a category, to see which kinds the judges split on.")
        name = st.selectbox("Splits by attribute", names)
        named = [finding.value for finding in findings if finding.attribute == name and finding.value]
        shares = disagreements.by_attribute(self.observed, self._attributes[name], self.gap, named)
        if shares.empty:
            return note("No sample with this attribute has two scores.")
        note(f"How often {wording.split_by(self.observed.scale, self.gap)}")
        chart = st.container()
        rows = one_page(range(len(shares)), VALUES_CHARTED, "Values, the commonest first")
        with chart:
            return show(charts.divergence_by_value(shares.iloc[rows], named))

    def pick_sample(self) -> int | None:
        """Lists the samples, widest gap first, and returns the row that is open."""
        st.header(f"Samples, {'splits' if self._is_nominal else 'widest gap'} first", anchor=False)
        rows = self._filtered_rows()
        if not rows:
            note("No sample fits these filters. Widen them to see more.")
            return None
        # Not st.dataframe, whose code takes the browser longer to load than the rest of the page takes to draw.
        listed, samples = rows[:ROWS_LISTED], self.observed.samples
        names = [f"{samples[row].id} · {wording.snippet(samples[row].judged, 80)}".strip(" ·") for row in listed]
        key = f"samples {digest(names)}"
        # The chooser comes below the list, next to the sample that it opens.
        listing = st.container()
        with st.container(horizontal=True, vertical_alignment="bottom"):
            place = st.selectbox("Open a sample", range(len(listed)), format_func=names.__getitem__, key=key)
            for label, to in (("Previous", place - 1), ("Next", place + 1)):
                st.button(label, disabled=not 0 <= to < len(listed), on_click=_open, args=(key, to))
        start = place - place % ROWS_SHOWN
        shown = listed[start : start + ROWS_SHOWN]
        header = ["id", "" if self._is_nominal else "gap", *map(_short, self.observed.raters), "text"]
        lines = (self._cells(row, is_open=row == listed[place]) for row in shown)
        rest = f" Filter to reach those after the first {ROWS_LISTED}." if len(rows) > ROWS_LISTED else ""
        count = f"{start + 1} to {start + len(shown)} of {plural(len(rows), 'sample')}.{rest}"
        with listing:
            show(div(table(header, lines, "lines"), style="overflow-x: auto"), text(count, "soft"))
        return listed[place]

    def _cells(self, row: int, is_open: bool) -> list[str]:
        observed = self.observed
        sample, gap = observed.samples[row], observed.gaps[row]
        scores = (
            self.cell(row, rater) if answer is None else wording.scores([answer])
            for rater, answer in zip(observed.raters, observed.written(row), strict=True)
        )
        name = f"▶ {sample.id}" if is_open else sample.id
        shown = "" if np.isnan(gap) else "split" * bool(gap) if self._is_nominal else f"{gap:.1f}"
        return [name, shown, *scores, wording.snippet(sample.judged, 90)]

    def _filtered_rows(self) -> list[int]:
        observed = self.observed
        kinds = {
            "Split" if self._is_nominal else f"Split by more than {self.gap:g}": observed.splits(self.gap),
            "With a failed or missing rating": np.isnan(observed.answers.sum(axis=1)),
            "All": np.ones(len(observed.samples), dtype=bool),
        }
        which, attribute, value, words = st.columns([3, 2, 2, 3])
        first = next(iter(kinds))
        keep = kinds[which.selectbox("Show", list(kinds), index=0 if kinds[first].any() else 2)]
        names = disagreements.telling_attributes(self._attributes)
        name = attribute.selectbox("Where", names, index=None, placeholder="Any attribute")
        labels = self._attributes[name] if name else []
        label = value.selectbox("Is", sorted(set(labels)), index=None, placeholder="Any value", disabled=not name)
        search = words.text_input("Search text and ids").casefold()
        return [
            row
            for row in disagreements.ranked_rows(observed).tolist()
            if keep[row]
            and (label is None or labels[row] == label)
            and (not search or search in f"{observed.samples[row].id} {observed.samples[row].text}".casefold())
        ]
