"""Prints the benchmark's tables: python -m benchmarks.loop [--seeds N] [PART...]"""

import click

from benchmarks.loop import tables

PARTS = {part.__name__: part for part in (tables.runs, tables.controls, tables.races, tables.labels, tables.comparison)}
COMPARED_SEEDS = 50


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--seeds", default=200, type=click.IntRange(1), show_default=True, help="For each case.")
@click.option("--first-seed", default=0, type=click.IntRange(0), help="Tune on other seeds than those reported.")
def main(parts: tuple[str, ...], seeds: int, first_seed: int) -> None:
    """Measures the loop on simulated judges. With no part named, runs them all."""
    for part in parts or PARTS:
        count = min(seeds, COMPARED_SEEDS) if part == "comparison" else seeds
        for text in PARTS[part](range(first_seed, first_seed + count)):
            click.echo(text)


if __name__ == "__main__":
    main()
