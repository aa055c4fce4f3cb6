"""Photos that cannot be used: mistakes, or on request passed over and named."""

from dataclasses import dataclass, field

from scoring.base.wording import counted
from survey.tables.hints import SKIP_BAD, Advice
from survey.tables.mistakes import Mistakes

NAMED = 50


@dataclass
class BadPhotos:
    mistakes: Mistakes
    skip: bool
    count: int = 0
    _lines: list[str] = field(default_factory=list)

    def add(self, line: str, *advice: Advice) -> None:
        self.count += 1
        if not self.skip:
            self.mistakes.add([line], *(advice or ["Mend or remove the bad photos."]), SKIP_BAD)
        elif self.count <= NAMED:
            self._lines.append(line)

    def raise_if_any(self, *, usable: int) -> None:
        if self.skip and not usable:
            self.mistakes.add(self._lines, "No image is left to import.", count=self.count)
        self.mistakes.raise_if_any()

    def notes(self) -> list[str]:
        more = [f"Skipped {counted(self.count - NAMED, 'more photo')}."] if self.count > NAMED else []
        return [f"Skipped {line}." for line in self._lines] + more
