"""What can be checked of the Docker image without an engine to build it."""

import os
import re
import subprocess
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import pytest
import yaml
from elftools.elf.elffile import ELFFile
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

ROOT = Path(__file__).resolve().parents[3]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
STEPS = re.findall(r"^([A-Z]+) (.*)", (ROOT / "Dockerfile").read_text().replace("\\\n", ""), re.MULTILINE)

# From glibc, and from what Debian's apt needs: so in every slim image.
IN_BASE_IMAGE = re.compile(r"ld-linux.*|lib(c|m|dl|rt|util|pthread|resolv|mvec|gcc_s|stdc\+\+|z)\.so\.\d")
DEBIAN_PACKAGES = {"libexpat.so.1": "libexpat1", "libgomp.so.1": "libgomp1"}
# numba's thread pools, which it loads only for parallel loops, and only if it can.
OPTIONAL = re.compile(r"(omp|tbb)pool\.")
NEEDS_GPU = re.compile(r"nvidia|cuda|triton")


def runtime_distributions():
    waiting, found = [Requirement(line) for line in PROJECT["dependencies"]], {}
    while waiting:
        wanted = waiting.pop()
        if (key := (wanted.name, *wanted.extras)) not in found:
            found[key] = metadata.distribution(wanted.name)
            for each in map(Requirement, found[key].requires or ()):
                if not each.marker or any(each.marker.evaluate({"extra": e}) for e in ("", *wanted.extras)):
                    waiting.append(each)
    return {each.name: each for each in found.values()}


def needed_by(path):
    with path.open("rb") as file:
        if file.read(4) != b"\x7fELF":
            return []
        sections = ELFFile(file).iter_sections("SHT_DYNAMIC")
        return [tag.needed for section in sections for tag in section.iter_tags("DT_NEEDED")]


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the wheels for Linux")
def test_the_image_has_every_library_that_an_installed_extension_needs():
    libraries = {
        name: [file for file in distribution.files if re.search(r"\.so(\.|$)", file.name)]
        for name, distribution in runtime_distributions().items()
    }
    bundled = {file.name for files in libraries.values() for file in files} | {"libcuda.so.1"}  # the driver's
    needed = {
        library: file.name
        for name, files in libraries.items()
        for file in files
        if not (NEEDS_GPU.match(name) or OPTIONAL.match(file.name))
        for library in needed_by(file.locate())
    }
    assert "libc.so.6" in needed
    installed = " ".join(re.findall(r"apt-get install ([^&]*)", " ".join(step for _, step in STEPS))).split()
    missing = {
        library: user
        for library, user in needed.items()
        if not (
            library in bundled
            or IN_BASE_IMAGE.fullmatch(library)
            or DEBIAN_PACKAGES.get(library) in installed
        )
    }
    assert missing == {}


@pytest.mark.parametrize("build", ["", "cpu"])
def test_dependencies_and_the_chosen_torch_are_installed_before_the_source_is_there(build, tmp_path):
    """Runs the Dockerfile's own step on the files copied by then, with a pip that prints its arguments."""
    at = next(number for number, (_, step) in enumerate(STEPS) if "pip install" in step)
    for name in (name for kind, step in STEPS[:at] if kind == "COPY" for name in step.split()[:-1]):
        (tmp_path / name).write_bytes((ROOT / name).read_bytes())
    (tmp_path / "pip").write_text('#!/bin/sh\necho "$@"')
    (tmp_path / "pip").chmod(0o755)
    path = os.pathsep.join([str(tmp_path), str(Path(sys.executable).parent), os.defpath])
    environment = {"PATH": path, "TORCH_BUILD": build}
    asked = subprocess.check_output(
        ["sh", "-c", STEPS[at][1]], cwd=tmp_path, env=environment, text=True
    ).split()
    assert (tmp_path / "requirements.txt").read_text().splitlines() == PROJECT["dependencies"]
    assert re.fullmatch(r"torch==[\d.]+" + (r"\+cpu" if build else ""), asked[-1])
    assert any(word.endswith("/whl/cpu") for word in asked) == bool(build)


def test_workers_give_way_to_voters_and_only_the_gpu_worker_brings_cuda():
    plain, gpu = (
        yaml.safe_load((ROOT / f"docker-compose{name}.yml").read_text())["services"] for name in ("", ".gpu")
    )
    shares = {name: service.get("cpu_shares", 1024) for name, service in plain.items()}
    assert shares["gpu-worker"] < shares["worker"] < shares["web"] / 4
    assert shares["beat"] == shares["postgres"] == shares["web"]
    assert {each["build"]["args"]["TORCH_BUILD"] for each in plain.values() if "build" in each} == {"cpu"}
    assert gpu["gpu-worker"]["build"]["args"]["TORCH_BUILD"] == "${CITYSAFE_TORCH_BUILD:-}"


def test_a_python_that_has_no_wheels_is_refused_at_once():
    allowed = SpecifierSet(PROJECT["requires-python"])
    assert [minor for minor in range(9, 20) if f"3.{minor}.0" in allowed] == [11, 12, 13, 14]
