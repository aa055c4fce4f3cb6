"""Merges a form that was left open with what another tab or editor has saved since.

    class Settings(MergesEdits, forms.ModelForm): ...

The form carries a digest of each value that it showed. A field left as it was shown takes the value that is
stored now. A field that both have changed is refused once, with both values on the page.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

from django import forms

RECORD = "shown"
NOT_SAVED = "Nothing was saved. See what is marked below."
UNCHANGED = "Nothing had changed, so nothing was saved."


class MergesEdits(forms.Form):
    """A form that saves only the edited fields. Each must have one input, and its stored value as initial."""

    shown = forms.CharField(widget=forms.HiddenInput, required=False)

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.fields[RECORD].initial = self._shown_digests  # called later, since a subclass may add fields

    def edited_fields(self) -> list[str]:
        """The names of the fields whose values this submission would change."""
        return self._merged[0]

    def shown_without_record(self, field: forms.BoundField) -> str:
        """The value to assume was shown, if the request carries no digest for this field."""
        return _stored(field)

    def full_clean(self) -> None:
        _, conflicts = self._merged
        super().full_clean()
        for name in conflicts:
            self.add_error(name, _conflict(self[name]))

    @cached_property
    def _merged(self) -> tuple[list[str], list[str]]:
        """Put the stored values into untouched fields. Return the names of edited and of conflicting ones."""
        if not self.is_bound:
            return [], []
        data: Any = self.data.copy()  # type: ignore[attr-defined]
        digests, edited, conflicts = _parse_digests(data.get(self.add_prefix(RECORD))), [], []
        for field in self._editable():
            typed, stored = _text(field.data), _stored(field)
            shown = digests.get(field.html_name) or _digest(self.shown_without_record(field))
            if _digest(typed) == shown:
                data[field.html_name] = stored
            elif typed != stored:
                edited.append(field.name)
                if field.html_name in digests and _digest(stored) != shown:
                    conflicts.append(field.name)
        data[self.add_prefix(RECORD)] = self._shown_digests()  # so that saving again overwrites
        self.data = data
        return edited, conflicts

    def _shown_digests(self) -> str:
        return json.dumps({field.html_name: _digest(_stored(field)) for field in self._editable()})

    def _editable(self) -> list[forms.BoundField]:
        return [field for field in self if field.name != RECORD]


def orphaned_edits(data: Mapping[str, Any], current: Iterable[forms.BaseForm]) -> list[str]:
    """What was typed into fields that no longer exist, as when somebody has deleted their question."""
    existing = {field.html_name for form in current for field in form}
    all_digests = (_parse_digests(data[name]) for name in data if name.rpartition("-")[2] == RECORD)
    return [
        data[name]
        for digests in all_digests
        for name, shown in digests.items()
        if name not in existing and data.get(name) and _digest(_text(data[name])) != shown
    ]


def _conflict(field: forms.BoundField) -> str:
    now = f"changed this to “{stored}”" if (stored := _stored(field)) else "emptied this"
    return f"Since you opened the page, somebody has {now}. Save again to replace that with yours."


def _stored(field: forms.BoundField) -> str:
    return _text(field.field.prepare_value(field.initial))


def _text(value: object) -> str:
    """Normalise a value to the text that a browser would post for it."""
    if value is None or isinstance(value, bool):
        return "on" if value else ""
    return "\n".join(str(value).strip().splitlines())


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]


def _parse_digests(digests: str | None) -> dict[str, str]:
    try:
        return dict(json.loads(digests or "{}").items())
    except (ValueError, AttributeError, RecursionError):
        return {}
