"""The sensor corrector's speed, beside PyTorch on one thread."""

import tempfile
import tracemalloc
import warnings
from functools import partial
from pathlib import Path
from time import process_time

import numpy as np
from common import DATA, print_table, timed
from sensor_peers import torch_cell, torch_namespace, torch_train

from gaspath.files.read import read_table
from gaspath.models.export import export
from gaspath.sensor import replay
from gaspath.sensor.export import with_arrays
from gaspath.sensor.fitting import networks as training
from gaspath.sensor.fitting.fit import fit_logs, read_logs
from gaspath.sensor.memory import Memory
from gaspath.sensor.networks import HIDDEN, initial_parameters, read_out, recurrent_step
from gaspath.sensor.tape import Tape

KIND, STEPS = "drift-gate-lstm", 200
TARGET, INPUTS, ENGINES = "EGT_{e}", "N1_{e},N2_{e},FF_{e},TAT,PT", "1,2,3,4"


def speed():
    import torch

    torch.set_num_threads(1)
    paths = sorted((DATA / "flights").glob("*.parquet"))
    read = read_logs(paths, TARGET, INPUTS, ENGINES.split(","))
    model, learned = fit_logs(read, seed=0)
    rng = np.random.default_rng(0)
    examples = training.make_examples(learned, training.fit_detector(learned), rng, training.WINDOWS)
    parameters = initial_parameters(KIND, examples.features[:, -1], rng)
    log = read.logs[-1]
    samples = model.sampler.select({}, log.time, log.values)
    time, values = log.time[samples.rows][4000:][:STEPS], samples.values[4000:][:STEPS]
    rows = [
        {"time": moment, **dict(zip(model.channels.column_units, row, strict=True))}
        for moment, row in zip(time.tolist(), values.tolist(), strict=True)
    ]
    cell, torch_cell_step = _cell_steps(parameters, examples.features[:4, 0])
    whole = {
        "NumPy (`step`)": _per_step(lambda: _steps(model, rows)),
        "ONNX Runtime (`export`)": _per_step(_onnx_steps(model, time, values)),
    }
    eager, traced = (_per_step(steps) for steps in _torch_steps(model, time, values))
    pairs = {
        "training the drift-gate LSTM, compilation included [s]": (
            _cpu(lambda: training.train_network(KIND, parameters, examples, 0)),
            _cpu(lambda: torch_train(parameters, examples)),
        ),
        **{f"a step of that cell, {name} [µs]": (ours, torch_cell_step) for name, ours in cell.items()},
        **{
            f"a step of the whole corrector, {name}, beside {peer} [µs]": (ours, theirs)
            for name, ours in whole.items()
            for peer, theirs in (("eager PyTorch", eager), ("TorchScript", traced))
        },
    }
    table = [(name, ours, theirs, theirs / ours) for name, (ours, theirs) in pairs.items()]
    print_table("Beside PyTorch", ("what", "gaspath", "PyTorch", "ratio"), table)
    print_table("The corrector alone", ("what", "figure"), _alone(model, paths, rows))


def _cpu(work):
    """Processor seconds, since JAX may use more threads than the one that PyTorch is given."""
    start = process_time()
    work()
    return process_time() - start


def _per_step(work):
    return min(_cpu(work) for _ in range(5)) / STEPS * 1e6


def _session(onnx_file):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(onnx_file, options)


def _onnx_steps(model, time, values):
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder, "egt.gaspath"))
        export(Path(folder, "egt.gaspath"), Path(folder, "egt.onnx"))
        session = _session(Path(folder, "egt.onnx").read_bytes())
    inputs = np.ascontiguousarray(values[:, model.channels.input_columns])

    def steps():
        state = np.zeros(session.get_inputs()[-1].shape)
        for moment, measured, given in zip(time[:, None], values[:, :4], inputs, strict=True):
            state = session.run(
                None, {"time": moment, "measured": measured, "inputs": given, "state": state}
            )[-1]

    return steps


def _steps(model, rows):
    state = model.init()
    for row in rows:
        state, _ = model.step(state, row)
    return state


def _torch_steps(model, time, values):
    """The corrector's own chain on PyTorch's tensors, with no reading of rows or making of results.

    ``step`` records the chain once, so PyTorch gets to do so too.
    """
    import torch

    corrector, xp = with_arrays(model.corrector, torch.tensor), torch_namespace()
    start = with_arrays(model.init().memory, torch.tensor)
    arrays = (np.repeat(time[:, None], 4, axis=1), values[:, :4], values[:, model.channels.input_columns])
    samples = list(zip(*(torch.tensor(array).split(1) for array in arrays), strict=True))

    def step(time, measured, inputs, *state):
        memory = Memory(xp, dict(zip(start, state, strict=True)))
        found = corrector.run(memory, time, measured, inputs, model.limit, model.band_factor)
        return (*(memory.after[name] for name in start), *found.values())

    @torch.inference_mode()
    def steps(function):
        state = start.values()
        for given in samples:
            state = function(*given, *state)[: len(start)]
        return state

    with warnings.catch_warnings(action="ignore"):
        traced = torch.jit.trace(step, (*samples[0], *start.values()))
    torch.testing.assert_close(steps(traced), steps(step))
    return partial(steps, step), partial(steps, traced)


def _cell_steps(parameters, features):
    import ndonnx
    import torch

    _, step, torch_read_out = torch_cell(parameters)
    given = torch.tensor(features)

    start = np.zeros((len(features), HIDDEN), np.float32)
    examples = {"features": features, "hidden": start, "cell": start}
    arguments = {
        name: ndonnx.argument(shape=one.shape, dtype=ndonnx.float32) for name, one in examples.items()
    }
    weights = with_arrays(parameters, ndonnx.asarray)
    hidden, cell = recurrent_step(ndonnx, weights, *arguments.values())
    outputs = {"next_hidden": hidden, "next_cell": cell, "drift": read_out(ndonnx, KIND, weights, hidden)}
    session = _session(ndonnx.build(arguments, outputs).SerializeToString())

    def one_step(xp, given):
        hidden, cell = recurrent_step(xp, parameters, given["features"], given["hidden"], given["cell"])
        return {"hidden": hidden, "cell": cell, "drift": read_out(xp, KIND, parameters, hidden)}

    tape = Tape(one_step, examples)

    def in_numpy():
        found = examples
        for _ in range(STEPS):
            found = tape({**found, "features": features})

    def in_onnx():
        hidden = cell = start
        for _ in range(STEPS):
            hidden, cell, _ = session.run(None, {"features": features, "hidden": hidden, "cell": cell})

    @torch.inference_mode()
    def theirs():
        hidden = cell = torch.zeros(len(features), HIDDEN)
        for _ in range(STEPS):
            hidden, cell = step(given, hidden, cell)
            torch_read_out(hidden)

    return {"NumPy": _per_step(in_numpy), "ONNX Runtime": _per_step(in_onnx)}, _per_step(theirs)


def _alone(model, paths, rows):
    tables = [read_table(path) for path in paths]
    flown = sum(np.ptp(table.numbers("time")) for table in tables)
    yield (
        "replay of four engines at 4 Hz [times real time]",
        flown / timed(lambda: replay(model, tables), 3)[0],
    )
    for repeats in (1, 4):
        many = rows * repeats
        tracemalloc.start()
        state = _steps(model, many)
        yield f"peak memory over {len(many)} steps [kB]", tracemalloc.get_traced_memory()[1] / 1e3
        tracemalloc.stop()
    yield "stored state [kB]", len(state.to_json()) / 1e3
