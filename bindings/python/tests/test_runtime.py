"""Which ONNX Runtime is loaded. A process keeps its first, so each case has a process of its own."""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import fsner
import pytest
from fsner._arguments import own_runtime

SCRIPT = """
import sys, fsner
for device in sys.argv[1:]:
    try:
        fsner.open("builtin:names", device=device, precision="fp32")
    except fsner.Error as error:
        assert device == "cuda", error
print(*{line.split(maxsplit=5)[-1].strip() for line in open("/proc/self/maps") if "libonnxruntime.so" in line})
"""


def loaded(cache: Path, devices: list[str], named: Path | str = "") -> Path:
    environment = {**os.environ, "XDG_CACHE_HOME": str(cache), "FSNER_RUNTIME": str(named)}
    return Path(subprocess.check_output([sys.executable, "-c", SCRIPT, *devices], env=environment, text=True).strip())


@pytest.mark.parametrize("devices", [["cuda"], ["cpu", "cuda"]])
def test_the_fetched_gpu_build_comes_before_the_packages_own(tmp_path: Path, devices: list[str]) -> None:
    own = own_runtime()
    assert own and loaded(tmp_path, devices) == own.resolve()

    fetched = tmp_path / f"fsner/runtime-{platform.machine()}-gpu/libonnxruntime.so.1.27.0"
    fetched.parent.mkdir(parents=True)
    shutil.copy(own, fetched)
    assert loaded(tmp_path, devices) == fetched.resolve()
    assert loaded(tmp_path, devices, named=own) == own.resolve()


def test_int8_loads_no_runtime() -> None:
    script = "import fsner; assert fsner.open('builtin:names').tag('Ida Berg left.'); print(open('/proc/self/maps').read())"
    assert "onnxruntime" not in subprocess.check_output([sys.executable, "-c", script], text=True)


def test_a_table_of_the_first_release_finds_its_encoder_in_the_package() -> None:
    tagger = fsner.open(Path(__file__).parents[3] / "tests/release/format-1/prose-fitted.fsner")
    assert [(span.text, span.label) for span in tagger.tag("Maria Lopez left.")] == [("Maria Lopez", "person")]
