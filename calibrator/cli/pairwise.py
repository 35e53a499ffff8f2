"""Commands for comparing samples in pairs, and for ranking from comparisons."""

from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from calibrator.cli.base import (
    PATH,
    asking_options,
    encoding_option,
    json_option,
    print_json,
    project_argument,
    split_names,
    version_option,
)
from calibrator.cli.session import opened
from calibrator.core.errors import CalibratorError
from calibrator.core.words import plural

if TYPE_CHECKING:
    from calibrator.agreement.ranking import Ranking
    from calibrator.cli.terminal import Terminal

ITEMS_LISTED = 30
GROUPS_LISTED = 5


@click.command()
@project_argument
@click.option("--out", type=PATH, help="Write each comparison and its reason: .csv, .tsv, .xlsx, .jsonl or .parquet.")
@click.option(
    "--pairs", type=click.IntRange(2, 200), metavar="N", help="Pairs that a sample is in. Default: the rubric's."
)
@version_option
@asking_options
def compare(project: Path, out: Path | None, pairs: int | None, version: int | None, **asking: Any) -> None:
    """Have the judges choose between samples, two at a time, and rank them."""
    from calibrator.present import pair_wording

    with opened(project, **asking) as (workbench, terminal):
        if asking["dry_run"]:
            terminal.dry_run(workbench.pairwise(version, pairs).estimate())
            return
        mark = workbench.mark()
        report = workbench.compare(out, version, pairs)
        terminal.document({**report.as_json(), "out": out and str(out)}, workbench.spend(mark))
        terminal.say(f"Compared {plural(report.pairs, 'pair')}." + (f" Wrote the comparisons to {out}." if out else ""))
        for section in pair_wording.sections(report):
            terminal.grid(section)
        if not report.agreement_with_totals:
            terminal.say("\nTo check against rubric totals, run `calibrator score`, and then this again at no cost.")
        if report.ranking:
            _show_ranking(report.ranking, terminal, "Add --json for all.")
        if report.failures:
            terminal.warning(f"{pair_wording.failures(report).rstrip('.')}. --retry-failed asks again.")
        terminal.spend(workbench.spend(mark))
        if not report.ranking:
            raise CalibratorError("Every comparison failed, so nothing is ranked. Try a judge that can reply in JSON.")


@click.command()
@click.argument("comparisons", type=PATH)
@click.option("--weighted", is_flag=True, help="Count each comparison in proportion to its confidence.")
@click.option("--rater", metavar="NAME", help="Use only this rater's comparisons.")
@click.option("--a", metavar="COLUMN", help="The column of the first item. Default: a.")
@click.option("--b", metavar="COLUMN", help="The column of the second item. Default: b.")
@click.option(
    "--winner",
    "--winner-column",
    metavar="COLUMNS",
    multiple=True,
    callback=split_names,
    help="The column of the winner, one for each order, or flags for a, b and tie. Default: winner.",
)
@click.option(
    "--winner-values", metavar="A,B[,TIE]", multiple=True, callback=split_names, help="What its cells say for each."
)
@click.option("--rater-column", metavar="COLUMN", help="Default: rater. Any column may be a path, such as meta.judge.")
@click.option("--out", type=PATH, help="Write the whole ranking: .csv, .tsv, .xlsx, .jsonl or .parquet.")
@encoding_option
@json_option
def rank(comparisons: Path, weighted: bool, out: Path | None, as_json: bool, **options: Any) -> None:
    """Rank items from existing comparisons, with no project and no LLM.

    COMPARISONS is a table with the columns a, b and winner. A winner is a, b, tie or an item's id.
    """
    from calibrator.agreement import ranking
    from calibrator.files.comparisons import read_comparisons
    from calibrator.files.text import protect_inputs

    if out:
        protect_inputs(out, comparisons)
    file = read_comparisons(comparisons, weighted=weighted, **options)
    result = ranking.rank(file.comparisons, weighted)
    result = result._replace(notes=file.notes + result.notes)
    if out:
        from calibrator.export.ratings import save_table

        save_table(out, ranking.Ranked._fields, result.items)
    if as_json:
        print_json(result.as_json() | {"read": file.read})
        return
    from calibrator.cli.terminal import Terminal

    terminal = Terminal(quiet=False)
    terminal.what_was_read(file.read)
    _show_ranking(result, terminal, f"All are in {out}." if out else "Add --out FILE for all.")


def _show_ranking(ranking: "Ranking", terminal: "Terminal", where_all_are: str) -> None:
    from calibrator.present import pair_wording

    terminal.heading(f"{plural(len(ranking.items), 'item')}, ranked from {plural(ranking.used, 'comparison')}")
    listed = 0
    for group, members in groupby(ranking.items, key=lambda item: item.group):
        if group > GROUPS_LISTED:
            break
        if ranking.groups > 1:
            terminal.heading(f"Group {group}")
        best = list(members)[:ITEMS_LISTED]
        terminal.table(pair_wording.RANKING_COLUMNS, [pair_wording.ranking_row(item) for item in best])
        listed += len(best)
    if listed < len(ranking.items):
        terminal.say(f"{len(ranking.items) - listed:,} more are not shown. {where_all_are}")
    for note in (pair_wording.GLOSSARY, *ranking.notes):
        terminal.say(note)


COMMANDS = (compare, rank)
