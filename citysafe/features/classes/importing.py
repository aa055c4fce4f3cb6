"""Importing the classes that a user already has: a table, or label maps."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from unicodedata import normalize

import numpy as np

from citysafe.features.classes.legends import find_legend, read_legend
from citysafe.features.classes.stored import Classes, store_classes
from citysafe.features.classes.tables import check_names, read_class_table
from citysafe.features.classes.tagging import describe_all
from models_ml.contract import Photo
from models_ml.photos import MAX_BYTES
from models_ml.semantics.label_maps import LabelMaps
from scoring.base.errors import InputError
from scoring.base.progress import Progress
from scoring.base.wording import counted
from survey.importing.folders import Folder, is_photo, unpacked
from survey.models import Study
from survey.tables.mistakes import quoted

MAP_SUFFIXES = (".png", ".tif", ".tiff", ".bmp")


def import_classes(study: Study, path: Path, progress: Progress) -> str:
    """Replace the study's classes with those of a table or of label maps, and return a summary."""
    if path.is_file() and path.suffix.lower() == ".zip":
        with unpacked(path, progress) as folder:
            return import_classes(study, folder, progress)
    if path.is_file() and path.suffix.lower() in MAP_SUFFIXES:
        raise InputError(
            "That is a single label map. Import the folder that holds all the maps and their legend."
        )
    classes, given = _from_maps(study, Folder(path), progress) if path.is_dir() else _from_table(study, path)
    store_classes(study, classes)
    known, names = len(classes.image_ids), len(classes.names)
    passed = f" Passed over {counted(given - known, 'image')} that the study lacks." * (given > known)
    return (
        f"Imported {names:,} class{'es' * (names > 1)} for {counted(known, 'image')}.{passed} "
        f"{classes.commonest_in_words()}"
    )


def _from_table(study: Study, path: Path) -> tuple[Classes, int]:
    table = read_class_table(path)
    rows, image_ids = _match(study, table.ids)
    return Classes(table.names, image_ids, table.present[rows], "an imported table"), len(table.ids)


def _from_maps(study: Study, folder: Folder, progress: Progress) -> tuple[Classes, int]:
    files = [file for file in folder.files() if folder.holds(file)]
    maps = [file for file in files if file.suffix.lower() in MAP_SUFFIXES]
    if not maps:
        raise InputError(
            "The folder has no label maps. They are PNG, TIFF or BMP files; JPEG blurs their values."
        )
    if heavy := next((file for file in maps if file.stat().st_size > MAX_BYTES), None):
        raise InputError(f"{quoted(heavy.name)} is larger than the limit of {MAX_BYTES // 2**20} MB.")
    legend = find_legend(files)
    describer = LabelMaps(read_legend(legend))
    check_names(legend, describer.names)
    names = [file.relative_to(folder.root).as_posix() for file in maps]
    rows, image_ids = _match(study, names)
    photos = [Photo(quoted(names[row]), maps[row].read_bytes) for row in rows]
    (present,) = describe_all([describer], photos, "Reading label maps", progress)
    return Classes(describer.names, image_ids, present, describer.source), len(maps)


def _match(study: Study, names: Sequence[str]) -> tuple[list[int], np.ndarray]:
    """Return the indices of the names that are images of the study, and those images' primary keys."""
    stored = dict(study.images.visible().values_list("name", "pk"))
    found = {
        row: known[0] for row, name in enumerate(names) if (known := [n for n in _ids(name) if n in stored])
    }
    if not found:
        example = f"ids such as {quoted(min(stored))}" if stored else "no images yet"
        raise InputError(
            f"None of these images is in the study. The first is called {quoted(names[0])}, and the study "
            f"has {example}. Name each by its image's id."
        )
    name, times = Counter(found.values()).most_common(1)[0]
    if times > 1:
        raise InputError(f"The image {quoted(name)} is given {times} times, under different names. Keep one.")
    return list(found), np.array([stored[name] for name in found.values()])


def _ids(name: str) -> list[str]:
    """List the image ids that a name may stand for, by the same rules as an import of photos."""
    name = normalize("NFC", name)
    path = PurePosixPath(name.replace("\\", "/"))
    is_file = is_photo(path) or path.suffix.lower() in MAP_SUFFIXES
    return [name, str(path.with_suffix("")), path.stem] if is_file else [name]
