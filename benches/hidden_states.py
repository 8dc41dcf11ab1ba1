"""Compares the hidden states of fsner's graphs with those of PyTorch and transformers.

    PEERS/torch/bin/python hidden_states.py FOLDER[=ONNX_FILE]...

Each FOLDER is a model from Hugging Face. With an ONNX file, that export is run in its place.
"""

import json
import shlex
import subprocess
import sys
from argparse import ArgumentParser

import torch
from transformers import AutoModel, AutoTokenizer

# Each word is one unit.
TEXTS = [
    "Maria Lopez flew from Reykjavik to São Paulo on Thursday",
    "the quarterly figures were unbelievably disappointing for McDonnell shareholders in 2019",
    "play something quiet",
    " ".join(["a longer text tests the later positions and the padding of its shorter neighbours"] * 5),
]


def expected(folder: str, last_only: bool) -> torch.Tensor:
    tokenizer, model = AutoTokenizer.from_pretrained(folder), AutoModel.from_pretrained(folder).eval()
    rows = []
    for text in TEXTS:
        encoded = tokenizer(" " + text, return_tensors="pt", return_offsets_mapping=True)
        offsets = encoded.pop("offset_mapping")[0]
        with torch.no_grad():
            states = torch.stack(model(**encoded, output_hidden_states=True).hidden_states[-1 if last_only else -4 :])
        start = 1
        for word in text.split():
            inside = (offsets[:, 0] < start + len(word)) & (offsets[:, 1] > start)
            rows.append(states.mean(0)[0][inside].mean(0))
            start += len(word) + 1
    return torch.stack(rows)


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--engine", type=shlex.split, default="cargo bench -q --bench engine --")
    arguments = parser.parse_args()
    worst = 0.0
    for folder, _, export in (model.partition("=") for model in arguments.models):
        exact = expected(folder, last_only=bool(export))
        for precision in ["fp32"] if export else ["fp32", "fp16", "int8"]:
            command = [*arguments.engine, "vectors", export or folder, precision, *TEXTS]
            found = torch.tensor(json.loads(subprocess.check_output(command))).reshape(exact.shape)
            apart, centre = (found - exact).abs().max().item(), exact.mean(0)
            cosine = torch.cosine_similarity(found - centre, exact - centre).mean()
            print(
                f"{export or folder} {precision}: largest difference {apart:.1e}, centred cosine {cosine:.4f}",
                flush=True,
            )
            worst = max(worst, apart if precision == "fp32" else 0.0)
    sys.exit(worst > 1e-3)
