"""What an import of images, votes or voters reports when it ends."""

from dataclasses import dataclass, field

from scoring.base.wording import Summary, counted


@dataclass(frozen=True, kw_only=True)
class ImportSummary(Summary):
    """A summary whose text is made from the import's counts."""

    text: str = field(init=False)
    noun: str  # what was imported, in the singular
    added: int
    updated: int
    unchanged: int
    skipped: int = 0  # bad photos, skipped on request
    new_images: int = 0  # created for imported votes
    new_voters: int = 0

    def __post_init__(self) -> None:
        extras = {"image": self.new_images, "voter": self.new_voters}
        added = [counted(self.added, self.noun), *(counted(n, noun) for noun, n in extras.items() if n)]
        rest = {"updated": self.updated, "already there": self.unchanged, "skipped": self.skipped}
        parts = [f"Imported {', '.join(added)}", *(f"{n:,} {what}" for what, n in rest.items() if n)]
        object.__setattr__(self, "text", "; ".join(parts) + ".")
