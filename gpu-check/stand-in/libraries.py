"""Builds a stand-in for each of NVIDIA's libraries that a CUDA provider links.

Each function that the provider imports writes its name to the trace and returns success, unless the C file that is
named after its library defines it.
"""

import os
import re
import shlex
import subprocess
from pathlib import Path

HERE = Path(__file__).parent
DRIVER = "libcuda.so.1"


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def build(provider: Path, cuda: int, folder: Path) -> None:
    linked = re.findall(r"\(NEEDED\).*\[(lib(?:cu|nv).*)\]", output_of("readelf", "--dynamic", provider))
    # NVIDIA gives each symbol its library's soname as its version.
    imported = re.findall(r"(\w+)@(\S+)", output_of("nm", "--dynamic", "--undefined-only", provider))
    folder.mkdir()
    for soname in {*linked, DRIVER}:
        stubs, versions = folder / f"{soname}.c", folder / f"{soname}.map"
        names = [name for name, version in imported if version == soname]
        bodies = [f'__attribute__((weak)) long {name}(void) {{ return trace("{name}"); }}\n' for name in names]
        stubs.write_text("".join(['#include "trace.h"\n', *bodies]))
        versions.write_text(f"{soname} {{ global: *; }};\n")
        output_of(
            *shlex.split(os.environ.get("CC", "cc")),
            *("-shared", "-fPIC", "-O2", "-Wall", "-Wextra", "-Werror", f"-DCUDA={cuda}", f"-I{HERE}"),
            *(f"-Wl,-soname,{soname}", f"-Wl,--version-script={versions}", "-o", folder / soname, stubs),
            *HERE.glob(soname.split(".")[0] + ".c"),
        )
