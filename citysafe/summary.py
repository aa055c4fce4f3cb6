"""What an import or a ranking says when it ends, in the console and on the command line."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Summary:
    text: str
    notes: Sequence[str]

    def __str__(self) -> str:
        return self.text
