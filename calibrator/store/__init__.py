"""All SQL. The rest of the code sees only `Store` and its parts."""

from pathlib import Path

from calibrator.core.settings import STATE_FOLDER
from calibrator.files.kept_images import KeptImages
from calibrator.store.batches import Batches
from calibrator.store.database import Database, storage_errors
from calibrator.store.history import History
from calibrator.store.labels import Labels
from calibrator.store.lock import ProjectLock
from calibrator.store.passing_on import PassingOn
from calibrator.store.people import PeoplesWork
from calibrator.store.replies import Replies
from calibrator.store.rulings import Rulings
from calibrator.store.splits import SavedSplits
from calibrator.store.vectors import Vectors

__all__ = ["Store", "storage_errors"]


class Store:
    def __init__(self, project: Path) -> None:
        self.folder = project / STATE_FOLDER
        self._database = database = Database(self.folder / "store.db")
        self.images = KeptImages(project)
        self.history = History(database, self.images)
        self.lock, self.replies = ProjectLock(database), Replies(database)
        self.batches, self.splits, self.vectors = Batches(database), SavedSplits(database), Vectors(database)
        # These take and give a dimension's latest name, and store its key.
        self.people, self.labels = PeoplesWork(database, self.history), Labels(database, self.history)
        self.rulings = Rulings(database, self.history)
        self.note, self.set_note, self.transaction = database.note, database.set_note, database.transaction
        self.close, self.is_in_place = database.close, database.is_in_place
        self.require_writable, self.passing_on = database.require_writable, PassingOn(database)
