"""Moves on Settings, Totals and the rubric."""

from copy import deepcopy

from tests.walk.walker import DEFINITION, DOLLARS, GRADES, LEVELS, MISTAKES, NAME, PASS_MARK, ROUNDS, TOKENS, Walker


class Editing(Walker):
    # Settings and Totals

    def _enter_unsaved(self, page, boxes, hurried=False, may_err=True):
        box, n = self.chance.choice(boxes), next(self.serial)
        texts = {DOLLARS: f"{n}.25", TOKENS: str(900_000 + n), ROUNDS: str(n), PASS_MARK: f"{2 + n / 10_000:g}"}
        text = (texts | {GRADES: f"优 {4 + n / 10_000:g}, B 2"}).get(box, f"http://127.0.0.1:9/v{n}")
        if may_err and box in MISTAKES and self._maybe(0.3):
            text = MISTAKES[box]
        elif box in (DOLLARS, TOKENS, GRADES, PASS_MARK) and self._maybe(0.3):
            text = ""
        if is_entered := self._fill(box, text, hurried):
            self.seat.unsaved[page][box] = text
            if not hurried:
                self._check_the_page()
        return is_entered

    def _is_mistaken(self, page):
        return any(MISTAKES.get(box) == text for box, text in self.seat.unsaved[page].items())

    def _undo_unsaved(self, page, label):
        self._press(label)
        self.seat.unsaved[page] = {}
        self._check_the_page()

    def _save_unsaved(self, page, label):
        self._press(label)
        self.saved[page] |= self.seat.unsaved[page]
        self.seat.unsaved[page] = {}
        self._check_the_page()

    def change_settings(self):
        self._open("Settings")
        hurried = self._maybe()
        self._enter_unsaved("Settings", list(self.saved["Settings"]), hurried)
        if hurried:
            self.wander()

    def save_settings(self):
        self._open("Settings")
        if self._is_mistaken("Settings"):
            assert self._says("First mend") and not self.tab.offers("Save")
            self._undo_unsaved("Settings", "Undo my changes")
        self._enter_unsaved("Settings", list(self.saved["Settings"]), self._maybe(), may_err=False)
        self._save_unsaved("Settings", "Save")
        assert self._says("The settings are saved") or self._says("Nothing was changed")
        self._score()

    def change_totals(self):
        self._open("Totals")
        if not self._enter_unsaved("Totals", [GRADES, PASS_MARK]):
            return
        if self._is_mistaken("Totals"):
            assert self._says("This rule cannot be used") and not self.tab.offers("Keep these as a new version")
        elif self.seat.unsaved["Totals"] and self._maybe(0.7):
            self._save_unsaved("Totals", "Keep these as a new version")

    # The rubric

    def edit_rubric(self):
        self._open("Rubric")
        if self._maybe(0.3):
            other = 1 - self.draft.index(self._edited())
            self.tab.pick("Dimension", 0, f"{other + 1}.", self.workbench.draft().dimensions[other]["id"])
            assert self._edited() is self.draft[other]
        box, edited, hurried = self.chance.choice([NAME, DEFINITION, LEVELS[2]]), self._edited(), self._maybe(0.3)
        text = "" if box == NAME and self._maybe(0.3) else f"{self.chance.choice(['text', '文字'])}{next(self.serial)}"
        if self._fill(box, text, hurried):
            edited[box] = text
            if box == NAME and text:
                self.places[text] = self.draft.index(edited)
            self.wander() if hurried else self._check_the_page()

    def change_anchors(self):
        self._go("Rubric")
        anchors = self._edited()["anchors"]
        if anchors and self._maybe():
            self._press("Remove", len(LEVELS) + (place := self.chance.randrange(len(anchors))))
            del anchors[place]
        else:
            self._press("Add an anchor")
            self._fill(("Example", len(anchors)), text := f"Example {next(self.serial)}")
            anchors.append(text)
        self._check_the_page()

    def end_edit(self):
        self._go("Rubric")
        if self.draft == self.kept:
            return self.edit_rubric()
        if self._maybe(0.2):
            self._press("Discard my changes", under="Discard")
            self.draft = deepcopy(self.kept)
            return self._check_the_page()
        while self.tab.offers("Keep the first"):
            self._press("Keep the first")
        self._press("Keep it as a new version")
        if all(own[NAME] for own in self.draft):
            assert self._says("Kept as version")
            self.kept = deepcopy(self.draft)
            self._score()
        else:
            assert self._says("That did not work")
        return self._check_the_page()
