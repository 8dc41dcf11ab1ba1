"""Prints the CPU seconds that ONNX Runtime takes for just the int8 products that an encoder needs for a file.

products_peer.py ENCODER_FOLDER FILE        (run by the Python that peers.sh installs for spaCy)
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper
from tokenizers import Tokenizer

ROWS = 128

folder, lines = Path(sys.argv[1]), Path(sys.argv[2]).read_text(encoding="utf-8").splitlines()
config, tokenizer = (
    json.loads((folder / "config.json").read_text()),
    Tokenizer.from_file(str(folder / "tokenizer.json")),
)
tokenizer.no_padding()
tokenizer.no_truncation()
subwords = sum(len(tokenizer.encode(line)) for line in lines)

width, inner, dice = config["hidden_size"], config["intermediate_size"], np.random.default_rng(1)
shapes = [(width, 3 * width), (width, width), (width, inner), (inner, width)] * config["num_hidden_layers"]
graph = helper.make_graph(
    [helper.make_node("MatMulInteger", [f"x{shape[0]}", f"w{n}"], [f"y{n}"]) for n, shape in enumerate(shapes)],
    "products",
    [helper.make_tensor_value_info(f"x{size}", TensorProto.UINT8, [ROWS, size]) for size in (width, inner)],
    [helper.make_tensor_value_info(f"y{n}", TensorProto.INT32, None) for n in range(len(shapes))],
    [numpy_helper.from_array(dice.integers(-63, 64, shape, np.int8), f"w{n}") for n, shape in enumerate(shapes)],
)
model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession(model.SerializeToString(), options)
binding = session.io_binding()
inputs = {size: dice.integers(0, 256, (ROWS, size), np.uint8) for size in (width, inner)}
for size, values in inputs.items():
    binding.bind_cpu_input(f"x{size}", values)
for n in range(len(shapes)):
    binding.bind_output(f"y{n}")
session.run_with_iobinding(binding)
started = time.process_time()
for _ in range(subwords // ROWS):
    session.run_with_iobinding(binding)
print(time.process_time() - started)
