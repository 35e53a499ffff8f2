"""The one front door, for the command line, the app and the Python API alike.

Methods import the loop and the judges when they run, so that reading a project stays quick.
"""

from calibrator.workbench.base import person
from calibrator.workbench.first_rubric import Drafting
from calibrator.workbench.own_samples import OwnSamples
from calibrator.workbench.people import ByPeople
from calibrator.workbench.publishing import Publishing
from calibrator.workbench.results import Summarizing
from calibrator.workbench.retrying import Retrying
from calibrator.workbench.rulings import ByTheOwner
from calibrator.workbench.versions import Versions

__all__ = ["Workbench", "person"]


class Workbench(Drafting, OwnSamples, Summarizing, Retrying, ByPeople, ByTheOwner, Versions, Publishing):
    """Each job has a module of its own, on the shared base of an open project."""
