"""How each tool is installed and started."""

import json
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from benchmarks.peers import job
from benchmarks.scale import ROUTES

REPOSITORY = Path(__file__).resolve().parents[2]

# Where a peer shares a client library with Calibrator, it gets the same version.
CLIENT = "openai==3.77.0"
REQUIREMENTS = {
    "calibrator": ["--constraint", str(REPOSITORY / "constraints.txt"), str(REPOSITORY)],
    "autorubric": ["autorubric==1.6.1", "litellm==1.115.1", "aiohttp==3.14.5", CLIENT],
    "deepeval": ["deepeval==4.3.1", CLIENT],
    "pydantic-evals": ["pydantic-evals==2.85.0", "pydantic-ai-slim[openai]==2.85.0", CLIENT],
}

NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "DEEPEVAL_TELEMETRY_OPT_OUT": "1",
    "DEEPEVAL_UPDATE_WARNING_OPT_IN": "0",
    "DEEPEVAL_DISABLE_DOTENV": "1",
    "ERROR_REPORTING": "0",
    "HF_HUB_OFFLINE": "1",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_OFFLINE_MODE": "true",
    "LITELLM_MODE": "PRODUCTION",
}


class Entry(NamedTuple):
    label: str
    tool: str
    mode: str
    route: str = "direct"
    """Calibrator's."""


ENTRIES = (
    Entry("Calibrator", "calibrator", "per_dimension"),
    Entry("Calibrator, through litellm", "calibrator", "per_dimension", "litellm"),
    Entry("autorubric", "autorubric", "per_dimension"),
    Entry("deepeval, cache off", "deepeval", "per_dimension"),
    Entry("Calibrator", "calibrator", "joint"),
    Entry("Calibrator, through litellm", "calibrator", "joint", "litellm"),
    Entry("autorubric, short system prompt", "autorubric", "joint"),
    Entry("pydantic-evals, no reasons", "pydantic-evals", "joint"),
)


def install(tool: str, environments: Path) -> None:
    """pip keeps the pinned packages that it finds, and always installs Calibrator afresh from this checkout."""
    folder = environments / tool
    if not (folder / "bin" / "pip").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    command = [folder / "bin" / "pip", "install", "--quiet", *REQUIREMENTS[tool]]
    installed = subprocess.run(command, capture_output=True, text=True)
    if installed.returncode:
        raise SystemExit(f"{tool} could not be installed in {folder}:\n{installed.stderr}")


def prepare(entry: Entry, environments: Path, folder: Path, address: str) -> tuple[list[str], dict[str, str]]:
    """The command that does the job in `folder`, and all its variables: none of the user's keys is passed on."""
    programs = environments / entry.tool / "bin"
    variables = {**NO_TELEMETRY, "HOME": str(folder), "PATH": str(programs)}
    if entry.tool == "calibrator":
        write_project(folder, address, entry.mode, entry.route)
        return [str(programs / "calibrator"), "score", ".", "--out", job.RATINGS_FILE], variables
    module = f"benchmarks.peers.with_{entry.tool.replace('-', '_')}"
    arguments = [address, entry.mode] if entry.tool == "autorubric" else [address]
    return [str(programs / "python"), "-m", module, *arguments], {**variables, "PYTHONPATH": str(REPOSITORY)}


def write_project(folder: Path, address: str, mode: str, route: str) -> None:
    dimensions = [
        {"name": name, "definition": job.DEFINITIONS[name], "levels": job.LEVELS[name]} for name in job.LEVELS
    ]
    rubric = {"name": "reports", "instructions": job.INSTRUCTIONS, "dimensions": dimensions}
    judges = [
        {"name": judge, "model": f"{ROUTES[route]}/{judge}", "api_base": address, "concurrency": job.REQUESTS_A_JUDGE}
        for judge in job.JUDGES
    ]
    settings = {"rubric": "rubric.yaml", "samples": job.SAMPLES_FILE, "calls": mode, "judges": judges}
    (folder / "rubric.yaml").write_text(json.dumps(rubric))
    (folder / "calibrator.yaml").write_text(json.dumps(settings))
