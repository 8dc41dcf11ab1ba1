"""The encoders `best`, whose bases have to be downloaded."""

import hashlib
from pathlib import Path

from . import _native
from .errors import EncoderError


def fetch_best(multilingual: bool = False) -> Path:
    """Makes the folder of `best` in fsner's cache, once, and returns it.

    That downloads 500 MB, or 1.1 GB for the `multilingual` one.
    """
    folder, name, commit, files = _native.best(multilingual)
    if folder is None:
        raise EncoderError("there is no home folder for the encoder cache; set XDG_CACHE_HOME")
    if (folder / "model.safetensors").exists():
        return folder
    try:
        from huggingface_hub import hf_hub_download
    except ImportError as missing:
        raise EncoderError(f"the encoder best needs {name} downloaded; pip install huggingface-hub") from missing
    paths = [Path(hf_hub_download(name, file, revision=commit)) for file, _ in files]
    for path, (_, sha256) in zip(paths, files, strict=True):
        with path.open("rb") as content:
            if hashlib.file_digest(content, "sha256").hexdigest() != sha256:
                raise EncoderError(f"{path.resolve()} is damaged; delete it to download it again")
    _native.write_best(multilingual, paths[0].parent, folder)
    return folder
