"""A seeded random walk over the app in two tabs, beside a plain record of what was last entered.

After each move, the store and the tab's fields must match the record. The other tab is left stale, as it would be.
"""

from tests.walk.editing import Editing
from tests.walk.rating import Rating


class Walk(Editing, Rating):
    def take(self, steps, odds_of_both_tabs):
        """Every kind of move comes once before any comes again, so that even a short walk tries them all."""
        work = [self.change_settings, self.save_settings, self.edit_rubric, self.change_anchors, self.end_edit]
        work += [self.change_totals, self.rate, self.correct, self.import_ratings, self.compare]
        deck = []
        for step in range(steps):
            deck = deck or self.chance.sample([*work, self.reload, self.go_back, self.wander], len(work) + 3)
            move = deck.pop()
            # The same move in the other tab, and then in the first again, is what meets a stale page.
            first = self.chance.randrange(2)
            for seat in (first, 1 - first, first) if move in work and self._maybe(odds_of_both_tabs) else (first,):
                print(f"Step {step}, tab {seat}: {move.__name__}")
                self.seat = self.seats[seat]
                move()
                self._check_the_store()
