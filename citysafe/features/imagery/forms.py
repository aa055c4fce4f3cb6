import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from django import forms
from django.conf import settings

from citysafe.features.imagery.sampling import site_key
from scoring.base.errors import InputError
from survey.imagery import plans
from survey.imagery.sources import SOURCES
from survey.models import Sampling

if TYPE_CHECKING:
    import shapely


class SamplingForm(forms.Form):
    corners = forms.CharField(
        required=False,
        max_length=100_000,
        widget=forms.Textarea(
            {"rows": 4, "spellcheck": "false", "placeholder": "Such as\n38.7060, -9.1450\n38.7160, -9.1330"}
        ),
        help_text="Latitude, longitude: one corner a line. Two corners make a box.",
    )
    file = forms.FileField(
        label="Or upload a boundary",
        required=False,
        widget=forms.FileInput({"accept": ".gpkg,.geojson,.json,.zip"}),
        help_text="GeoPackage, GeoJSON or a zipped shapefile. It is used in place of the corners.",
    )
    source = forms.ChoiceField(
        choices=[(name, source.title) for name, source in SOURCES.items()],
        help_text="Panoramax is open and needs no key. Mapillary needs a free client token.",
    )
    key = forms.CharField(label="Key or token", required=False, max_length=500)
    agreed = forms.BooleanField(
        label="I operate this site, and hold an agreement with Google that allows this use",
        required=False,
        help_text="Google's standard terms forbid storing its photos, scoring them and training on them.",
    )
    target = forms.IntegerField(
        label="Number of photos",
        initial=plans.TARGET,
        min_value=1,
        max_value=plans.MOST_TARGET,
        help_text="Spread evenly over the area. Photos that are set aside do not count.",
    )
    step_deg = forms.FloatField(
        label="Step between points, in degrees",
        initial=plans.STEP_DEG,
        min_value=plans.LEAST_STEP_DEG,
        max_value=plans.MOST_STEP_DEG,
        help_text="0.0005 is about 55 m.",
    )
    along_streets = forms.BooleanField(label="Put the points along the study's streets", required=False)

    def __init__(self, *data: Any, is_operator: bool, has_streets: bool, last: Sampling | None) -> None:
        same = ("source", "target", "step_deg", "along_streets") if last else ()
        super().__init__(*data)
        self.initial = {name: getattr(last, name) for name in same}
        self._last = last
        ready = " and ".join(source.title for name, source in SOURCES.items() if site_key(name))
        self.fields["key"].widget = forms.PasswordInput({"autocomplete": "new-password"})
        self.fields["key"].help_text = "It is erased when sampling ends." + (
            f" Leave it empty to use this site's own for {ready}." if ready else ""
        )
        if last:
            self.fields["corners"].help_text += " Leave it empty to sample the last area again."
        if settings.GOOGLE_AGREEMENT or not is_operator:
            del self.fields["agreed"]
        if not has_streets:
            self.fields["along_streets"].disabled = True
            self.fields["along_streets"].help_text = "The study has none yet. Add them under Import."

    def plan(self) -> plans.Plan:
        given = self.cleaned_data
        chosen = {name: given[name] for name in ("source", "target", "step_deg", "along_streets")}
        return plans.Plan(self._area(), agreed=given.get("agreed", False), **chosen)

    def _area(self) -> "shapely.Geometry":
        import shapely

        if upload := self.cleaned_data["file"]:
            with tempfile.TemporaryDirectory(prefix="citysafe-area-") as folder:
                path = Path(folder, upload.name[-60:])  # its own name, for the messages
                with path.open("wb") as file:
                    file.writelines(upload.chunks())
                return plans.area_in_file(path)
        if self.cleaned_data["corners"]:
            return plans.area_with_corners(self.cleaned_data["corners"])
        if self._last:
            return shapely.from_wkb(bytes(self._last.area))
        raise InputError("Draw the area on the map, type its corners or upload a boundary.")
