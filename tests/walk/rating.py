"""Moves that rate, import and compare."""

import re
from functools import partial

from tests.walk.walker import NAME, PEOPLE, SAMPLES, Walker


class Rating(Walker):
    def _sit_at(self, page, view):
        """Gives the steps that Undo would take back there."""
        self._open(page)
        self.tab.view(view)
        rater = self.tab.shown("You are")
        assert rater == (self.seat.rater or rater)
        if rater not in PEOPLE or self._maybe(0.1):
            self.tab.pick("You are", 0, "Someone else", "")
            self.tab.type("Your name", 0, rater := self.chance.choice(PEOPLE))
            self._press("Use this name")
        self.seat.rater = rater
        return self.seat.undoable.setdefault((page, rater), [])

    def _on_show(self):
        return [f"{int(own[1]):03}" for line in self.tab.lines if (own := re.match(r"Essay (\d+) is about", line))]

    def _add_step(self, ratings):
        self.steps.append(ratings)
        return ratings.clear

    def _skip_or_undo(self, undoable):
        if undoable and self._maybe(0.3):
            self._press("Undo")
            undoable.pop()()
        elif self.tab.offers("Skip") and self._maybe(0.2):
            self._press("Skip")
            undoable.append(lambda: None)

    def rate(self):
        undoable = self._sit_at("People", "Rate samples")
        self._skip_or_undo(undoable)
        if samples := self._on_show():
            name, score = next(line for line in self.tab.lines if line in self.places), self.chance.randint(1, 5)
            self._press(f"Give {score}")
            if name == self.kept[self.places[name]][NAME]:
                undoable.append(self._add_step({(self.seat.rater, samples[0], self.places[name]): score}))
            else:
                assert self._says("That did not work"), "the dimension was renamed in the other tab"

    def correct(self):
        undoable = self._sit_at("People", "Your ratings")
        self._go("People")
        rows = [own.groups() for line in self.tab.lines if (own := re.match(r"(\d+) · (\S+) · Essay", line))]
        if not rows:
            return self.rate()
        sample, name = rows[row := self.chance.randrange(len(rows))]
        key, score = (self.seat.rater, sample, self.places[name]), None
        if self._maybe():
            self._press("Withdraw", row)
        else:
            score, nth = self.ratings[key] % 5 + 1, [own for own, _ in rows[:row]].count(sample)
            self.tab.pick(f"Answer for {sample}", nth, str(score), score)
        return undoable.append(self._add_step({key: score}))

    def import_ratings(self):
        self._open("People")
        self.tab.view("Import and download")
        if (listed := [line for line in self.tab.lines if line in self.imports]) and self._maybe(0.4):
            self._go("People")
            self._press("Remove this import", len(self.imports) - 1 - list(self.imports).index(listed[0]))
            return self.imports.pop(listed[0])()
        path, is_mistaken = self.folder.parent / f"ratings-{next(self.serial)}.csv", self._maybe(0.2)
        keys = [(rater, f"{self.chance.randrange(SAMPLES):03}", place) for rater in PEOPLE for place in (0, 1)]
        given = {key: self.chance.randint(1, 5) for key in keys}
        rows = [
            f"{'x' * is_mistaken}{id_},{who},{self.kept[n][NAME]},{score}" for (who, id_, n), score in given.items()
        ]
        path.write_text("\n".join(["sample_id,rater,dimension,score", *rows]), encoding="utf-8")
        self.tab.upload(path)
        if self._maybe(0.3):
            self.tab.view("Judges against people")
            self.tab.view("Import and download")
        news = {key: score for key, score in given.items() if self.ratings.get(key) != score and not is_mistaken}
        assert self.tab.offers("Import these ratings") == bool(news)
        if news:
            self._press("Import these ratings")
            self.imports[path.name] = self._add_step(news)
        return None

    def compare(self):
        undoable = self._sit_at("Ranking", "Compare pairs")
        self._skip_or_undo(undoable)
        if pair := self._on_show():
            winner, label = self.chance.choice([("a", "A is better"), ("tie", "Tie"), ("b", "B is better")])
            self._press(label)
            key = (self.seat.rater, *pair)
            undoable.append(partial(self.choices.update, {key: self.choices.get(key)}))
            self.choices[key] = winner
