"""The `calibrator` command. Commands import what they need when they run, so that help is instant."""

from calibrator.cli import (
    analyze,
    calibrate,
    drafting,
    pairwise,
    people,
    publishing,
    reports,
    start,
    summarize,
    versions,
)
from calibrator.cli.base import main

for _module in (start, drafting, calibrate, people, summarize, analyze, pairwise, versions, reports, publishing):
    for _command in _module.COMMANDS:
        main.add_command(_command)

__all__ = ["main"]
