#!/usr/bin/env python3
"""Runs fsner on ONNX Runtime's real CUDA provider, over stand-ins for NVIDIA's libraries. No kernel runs.

`make gpu-stand-in` calls it; see docs/gpu.md.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import libraries
from machine import Failure, Machine
from steps import STEPS

# Each release of onnxruntime-gpu that fsner fetches, and the version of CUDA that it is built for.
BUILDS = {"1.26.0": 12080, "1.27.0": 13000}


def passes(fsner: Path, cache: Path, version: str) -> bool:
    """It stops at the first step that fails, as later ones use the tables of earlier ones."""
    print(f"onnxruntime-gpu {version}, over stand-ins", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        machine, cuda, name = Machine(fsner, cache, Path(scratch), BUILDS[version]), BUILDS[version] // 1000, "prepare"
        try:
            runtime = Path(machine.run(f"runtime --gpu --cuda {cuda}").out.strip())
            libraries.build(runtime.with_name("libonnxruntime_providers_cuda.so"), cuda, machine.libraries)
            for name, step in STEPS.items():
                print(f"  {name:9} passed: {step(machine, version)}", flush=True)
        except (Failure, subprocess.SubprocessError) as failure:
            print(f"  {name:9} FAILED: {failure}", flush=True)
            return False
    return True


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("fsner", type=Path)
    parser.add_argument("folder", type=Path, help="where the fetched runtimes are kept")
    parser.add_argument("versions", nargs="+", choices=BUILDS)
    given = parser.parse_args()
    passed = [passes(given.fsner.resolve(), given.folder.resolve() / version, version) for version in given.versions]
    print("No kernel has run, so this says nothing of a GPU's numbers or speed.")
    sys.exit(not all(passed))
