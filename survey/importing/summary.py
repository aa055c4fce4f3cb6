"""What an import reports when it ends.

What an import or a ranking says when it ends, in the console and on the command line.
"""

from dataclasses import dataclass

from scoring.base.wording import counted


@dataclass(frozen=True)
class ImportSummary:
    noun: str  # what was imported, in the singular
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    skipped: int = 0  # bad photos, passed over on request
    new_images: int = 0  # those that came with votes
    new_voters: int = 0
    notes: tuple[str, ...] = ()  # what the user should know beyond the counts

    def __str__(self) -> str:
        extras = {"image": self.new_images, "voter": self.new_voters}
        added = [counted(self.added, self.noun), *(counted(n, noun) for noun, n in extras.items() if n)]
        rest = {"updated": self.updated, "already there": self.unchanged, "skipped": self.skipped}
        parts = [f"Imported {', '.join(added)}", *(f"{n:,} {what}" for what, n in rest.items() if n)]
        return "; ".join(parts) + "."
