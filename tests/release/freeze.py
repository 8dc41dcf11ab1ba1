#!/usr/bin/env python3
"""Freezes what a new format version stores, for later releases to open.

tests/release/freeze.py target/release tests/release/format-N [--only TABLE...]
"""

import argparse
import json
import random
import shutil
import string
import struct
import subprocess
import tempfile
from pathlib import Path
from typing import Any

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
WIDTH, LAYERS, POSITIONS = 64, 2, 64
# One span is a point of F1 here, and int8 rounds otherwise on another processor.
EXACT = ["--precision", "fp32"]

# Each table's name starts with its profile, and holds the flags that it is learnt with.
TABLES = {
    "prose-fitted": "",
    "prose-prototype": "--method prototype",
    "prose-margin": "--method margin",
    "prose-fast": "--speed fast",
    "prose-no-encoder": "--encoder none",
    "prose-tiny-fitted": "--encoder ./tiny --no-examples",
    "prose-tiny-margin": "--encoder ./tiny --method margin",
    "prose-tiny-compact": "--encoder ./tiny-compact",
    "prose-shrunk-languages": "--encoder ./shrunk",
    "prose-recognisers": "--encoder none --recognise email --recognise account=iban",
    "prose-lexicon": "--add prose-lexicon.fsner --no-examples",
    "prose-languages": "",
    "prose-routed-languages": "--add prose-routed-languages.fsner --no-examples",
    "logs-fitted": "--name gate",
    "logs-encoder": "--encoder builtin",
    "logs-prototype": "--method prototype",
    "logs-margin": "--method margin",
    "logs-typed": "--type pid=string --type time=time",
    "logs-lists": "",
    "logs-discovered": "",
    "logs-signed": r"--always program=\b(?:sshd|sudo)\b --never ssh2",
}

DOCUMENTS = [
    r"Dear Ms Ada Marsh,\n\n_Jos&eacute; Ruiz_ wrote from Ｏｓｌｏ. MARSH's reply <ada@example.org> is late.",
    "| Ida Berg | Leeds | GB82 WEST 1234 5698 7654 32 |\tThanks🎉 Berg",
]

# Examples with lists, partners and a cue that is not heeded, and lines whose answers depend on those.
LISTS = [
    "Mar 17 09:00:01 gate fw[7]: Act: Allow, Peer IP: [10.0.0.1](ip), User Name: [Ida Berg](user), Rule: web out",
    "Mar 17 09:00:02 gate fw[7]: Act: Block, User Name: [bo](user), Own IP: 10.0.0.2, Peer IP: [10.0.0.3](ip)",
    "Mar 17 09:00:03 gate fw[7]: tunnel to [10.0.0.4](ip)/[443](port) for account robot",
    "Mar 17 09:00:04 gate fw[7]: no route via [10.0.0.5](ip)/[53](port) now",
]
LIST_TESTS = [
    "Mar 18 10:00:01 gate fw[8]: Own IP: 10.1.0.1, User Name: Ana de Luz, Peer IP: 10.1.0.2, Zone: dmz",
    "Mar 18 10:00:02 gate fw[8]: lost 10.1.0.3/8080 of account helper",
]

RECIPES = [
    'case = true\nrate = 2e-3\nlayers = [1, 2]\nfast_layers = [1]\n[method.tagging]\nnames = 1.0',
    "rate = 0.0\n[method.metnet]\nways = 2\nunits = true\nwidth = 32\nradius = 3.0",
]


def run(folder: Path, *words: str | Path) -> str:
    return subprocess.run(words, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def write_random_bert(folder: Path) -> None:
    """Its subwords are single characters."""
    characters = string.ascii_lowercase + string.digits + string.punctuation
    vocabulary = ["[UNK]", "[CLS]", "[SEP]", *characters, *(f"##{character}" for character in characters[:36])]
    tokenizer = {
        "normalizer": {"type": "Lowercase"},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": {subword: number for number, subword in enumerate(vocabulary)},
        },
    }
    config = {
        "model_type": "bert",
        "hidden_act": "gelu",
        "hidden_size": WIDTH,
        "intermediate_size": WIDTH,
        "num_attention_heads": 2,
        "num_hidden_layers": LAYERS,
        "max_position_embeddings": POSITIONS,
        "layer_norm_eps": 1e-12,
    }
    rows = {"word": len(vocabulary), "position": POSITIONS, "token_type": 2}
    shapes = {f"embeddings.{table}_embeddings.weight": [count, WIDTH] for table, count in rows.items()}
    products = [f"attention.self.{name}" for name in ("query", "key", "value")]
    products += ["attention.output.dense", "intermediate.dense", "output.dense"]
    parts = [*products, "attention.output.LayerNorm", "output.LayerNorm"]
    for part in ["embeddings.LayerNorm", *(f"encoder.layer.{n}.{part}" for n in range(LAYERS) for part in parts)]:
        shapes[f"{part}.weight"] = [WIDTH] if part.endswith("Norm") else [WIDTH, WIDTH]
        shapes[f"{part}.bias"] = [WIDTH]
    chance, header, data = random.Random(1), {}, b""
    for name, shape in shapes.items():
        count = shape[0] * (shape[1] if shape[1:] else 1)
        values = [name.endswith("Norm.weight") + chance.uniform(-0.1, 0.1) for _ in range(count)]
        header[name] = {"dtype": "F32", "shape": shape, "data_offsets": [len(data), len(data) + 4 * count]}
        data += struct.pack(f"<{count}f", *values)
    head = json.dumps(header).encode()
    (folder / "model.safetensors").write_bytes(struct.pack("<Q", len(head)) + head + data)
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    (folder / "config.json").write_text(json.dumps(config))


def train_encoders(programs: Path, out: Path) -> None:
    """One folder as the trainer writes it, with all its optional tensors; and its compact, split and calibrated form."""
    with tempfile.TemporaryDirectory() as name:
        scratch = base = Path(name)
        write_random_bert(base)
        (scratch / "names.jsonl").write_text(run(out, programs / "fsner", "convert", EXAMPLES / "names.txt"))
        for recipe, trained in zip(RECIPES, [scratch / "tagging", out / "tiny"], strict=True):
            text = f'name = "tiny"\nwords = 20_000\n{recipe}\n[[corpus]]\npath = "names.jsonl"\n'
            (scratch / "recipe.toml").write_text(text)
            run(scratch, programs / "fsner-train", "run", "recipe.toml", "--base", base, "-o", trained)
            base = trained
    shutil.copytree(out / "tiny", out / "tiny-compact")
    run(out, programs / "fsner-train", "compact", "tiny-compact", "--split")
    with (out / "tiny-compact/encoder.toml").open("a") as manifest:
        manifest.write("\n[calibration]\nexamples = [0.9, -0.2]\n")


def train_shrunk_encoder(programs: Path, out: Path) -> None:
    """A folder of format 3: a Unigram tokenizer of our own, and product-quantised word embeddings."""
    controls, trainer = ["<unk>", "<s>", "</s>"], programs / "fsner-train"
    pieces = [*controls, "▁", *string.ascii_letters, *string.digits, *".,'äéаов王", "▁the", "er", "an", "▁M", "ов"]
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    tokenizer = {
        "added_tokens": [{"id": at, "content": text, "special": True, **flags} for at, text in enumerate(controls)],
        "pre_tokenizer": {"type": "Metaspace", "replacement": "▁"},
        "post_processor": {"type": "BertProcessing", "cls": ["<s>", 1], "sep": ["</s>", 2]},
        "model": {"type": "Unigram", "unk_id": 0, "vocab": [[piece, -4.0 - at / 64] for at, piece in enumerate(pieces)]},
    }
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        write_random_bert(scratch)
        (scratch / "tokenizer.json").write_text(json.dumps(tokenizer))
        examples = [EXAMPLES / "names.txt", EXAMPLES / "languages.txt"]
        (scratch / "names.jsonl").write_text(run(out, programs / "fsner", "convert", *examples))
        text = f'name = "shrunk"\nwords = 20_000\n{RECIPES[0]}\n[[corpus]]\npath = "names.jsonl"\n'
        (scratch / "recipe.toml").write_text(text)
        run(scratch, trainer, "shrink", "recipe.toml", "--base", ".", "--pieces", str(len(pieces) - 4), "-o", "small")
        run(scratch, trainer, "run", "recipe.toml", "--base", "small", "-o", out / "shrunk")
    run(out, trainer, "compact", "shrunk", "--split")


def learn_with_lexicon(programs: Path, table: Path, is_routed: bool) -> None:
    """Only the trainer gives a table its lexicon, and with a foreign one its second encoder."""
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        for stem in ("names", "languages"):
            (scratch / f"{stem}.jsonl").write_text(run(scratch, programs / "fsner", "convert", EXAMPLES / f"{stem}.txt"))
        keys = 'name = "lexicon"\nmax_features = 300\nrecognisers = ["user", "host"]\nlexicon = ["names.jsonl"]\n'
        keys += 'foreign_lexicon = ["languages.jsonl"]\n' if is_routed else ""
        corpus = '[labels]\nperson = ["person"]\n[[corpus]]\npath = "names.jsonl"\ntexts = 3\n'
        corpus += '[[corpus]]\npath = "languages.jsonl"\ntexts = 8\n' if is_routed else ""
        (scratch / "recipe.toml").write_text(keys + corpus)
        run(scratch, programs / "fsner-train", "table", "recipe.toml", "--data", ".", "-o", table)


def freeze_table(fsner: Path, out: Path, name: str, flags: list[str]) -> dict[str, Any]:
    profile, table = name.split("-")[0], f"{name}.fsner"
    examples = [f"{profile}-examples.txt"]
    if name.endswith("lists"):
        (out / "logs-lists.txt").write_text("".join(f"{line}\n" for line in LISTS))
        examples.append("logs-lists.txt")
    if name.endswith("discovered"):
        run(out, fsner, "discover", EXAMPLES / "auth.log", "-o", table)
        flags = [*flags, "--add", table]
    run(out, fsner, "learn", *examples, "-o", table, "--profile", profile, *flags, *EXACT)
    if name.endswith("signed"):
        run(out, fsner, "learn", EXAMPLES / "sudo.txt", "--add", table, "-o", table, "--name", "gate")
        run(out, fsner, "keygen", "key")
        run(out, fsner, "sign", table, "--key", "key")
        (out / "key").unlink()
    folder = [flag for flag in flags if flag.startswith("./")]
    needs = ["--encoder", *folder] if folder else []
    tests = [json.loads(line)["text"] for line in run(out, fsner, "convert", f"{profile}-test.txt").splitlines()]
    tests += LIST_TESTS if name.endswith("lists") else []
    tests += ["Mar 17 09:00:05 gate squid[7]: 200 GET zhaddad -"] if name.endswith("lexicon") else []
    with tempfile.NamedTemporaryFile("w") as texts:
        print(*tests, *(DOCUMENTS if profile == "prose" else []), sep="\n", file=texts, flush=True)
        exact, usual = (
            list(map(json.loads, run(out, fsner, "tag", table, texts.name, *needs, "--precision", p).splitlines()))
            for p in ("fp32", "auto")
        )

    def places(answer: dict[str, Any]) -> list[tuple[int, int, str]]:
        return [(span["start"], span["end"], span["label"]) for span in answer["spans"]]

    # A line on which two precisions differ is a near tie, which another processor may break the other way.
    steady = [answer for answer, other in zip(exact, usual, strict=True) if places(answer) == places(other)]
    lines = (json.dumps(answer, ensure_ascii=False, separators=(",", ":")) + "\n" for answer in steady)
    (out / f"{name}.jsonl").write_text("".join(lines))
    return {
        "flags": " ".join(needs),
        "f1": json.loads(run(out, fsner, "eval", table, f"{profile}-test.txt", "--json", *needs, *EXACT))["f1"],
        "inspect": json.loads(run(out, fsner, "inspect", table, "--json")),
    }


def main(programs: Path, out: Path, only: list[str]) -> None:
    out.mkdir()
    names = (EXAMPLES / "names.txt").read_text().splitlines(keepends=True)
    if any("languages" in name for name in only):
        names += (EXAMPLES / "languages.txt").read_text().splitlines(keepends=True)
    (out / "prose-examples.txt").write_text("".join(names[::5]))
    (out / "prose-test.txt").write_text("".join(line for number, line in enumerate(names) if number % 5))
    (out / "logs-examples.txt").write_text("".join((EXAMPLES / "ssh.txt").read_text().splitlines(keepends=True)[::2]))
    shutil.copy(EXAMPLES / "ssh-test.txt", out / "logs-test.txt")
    if any("tiny" in name for name in only):
        train_encoders(programs, out)
    if any("shrunk" in name for name in only):
        train_shrunk_encoder(programs, out)
    for name in {"prose-lexicon", "prose-routed-languages"} & set(only):
        learn_with_lexicon(programs, out / f"{name}.fsner", "routed" in name)
    facts = {name: freeze_table(programs / "fsner", out, name, TABLES[name].split()) for name in only}
    (out / "tables.json").write_text(json.dumps(facts, indent=1) + "\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("programs", type=Path, help="holds fsner and fsner-train")
    parser.add_argument("folder", type=Path, help="must be new: a frozen folder never changes")
    parser.add_argument("--only", nargs="+", choices=TABLES, default=list(TABLES), metavar="TABLE")
    arguments = parser.parse_args()
    main(arguments.programs.resolve(), arguments.folder.resolve(), arguments.only)
