"""The sensor corrector's speed, beside PyTorch on one thread."""

import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
from common import DATA, print_table, timed, timed_command
from sensor_peers import torch_cell, torch_namespace, torch_train

from gaspath.files.read import read_table
from gaspath.sensor import replay
from gaspath.sensor.export import with_arrays
from gaspath.sensor.fitting import networks as training
from gaspath.sensor.fitting.fit import fit_logs, read_logs
from gaspath.sensor.memory import Memory
from gaspath.sensor.networks import HIDDEN, initial_parameters, read_out, recurrent_step

KIND, STEPS = "drift-gate-lstm", 500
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
    pairs = {
        "training the drift-gate LSTM, compilation included [s]": (
            timed(lambda: training.train_network(KIND, parameters, examples, 0))[0],
            timed(lambda: torch_train(parameters, examples))[0],
        ),
        "a step of that cell, four engines [µs]": _cell_steps(parameters, examples.features[:4, 0]),
        "a step of the whole corrector, four engines [µs]": (
            timed(lambda: _steps(model, rows), 3)[0] / STEPS * 1e6,
            timed(lambda: _torch_steps(model, time, values), 3)[0] / STEPS * 1e6,
        ),
    }
    table = [(name, ours, theirs, theirs / ours) for name, (ours, theirs) in pairs.items()]
    print_table("Beside PyTorch", ("what", "gaspath", "PyTorch", "ratio"), table)
    print_table("The corrector alone", ("what", "figure"), _alone(model, paths, rows))


def _steps(model, rows):
    state = model.init()
    for row in rows:
        state, _ = model.step(state, row)
    return state


def _torch_steps(model, time, values):
    """The corrector's own chain on PyTorch's tensors, with no reading of rows or making of results."""
    import torch

    corrector, xp = with_arrays(model.corrector, torch.tensor), torch_namespace()
    state = with_arrays(model.init().memory, torch.tensor)
    arrays = (np.repeat(time[:, None], 4, axis=1), values[:, :4], values[:, model.channels.input_columns])
    with torch.inference_mode():
        for given in zip(*(torch.tensor(array).split(1) for array in arrays), strict=True):
            memory = Memory(xp, state)
            corrector.run(memory, *given, model.limit, model.band_factor)
            state = memory.after


def _cell_steps(parameters, features):
    import torch

    _, step, torch_read_out = torch_cell(parameters)
    given = torch.tensor(features)

    def ours():
        state = np.zeros((len(features), 2 * HIDDEN), np.float32)
        for _ in range(STEPS):
            state = recurrent_step(np, parameters, features, state)
            read_out(np, KIND, parameters, state)

    @torch.inference_mode()
    def theirs():
        hidden = cell = torch.zeros(len(features), HIDDEN)
        for _ in range(STEPS):
            hidden, cell = step(given, hidden, cell)
            torch_read_out(hidden)

    return tuple(timed(work, 5)[0] / STEPS * 1e6 for work in (ours, theirs))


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
    with tempfile.TemporaryDirectory() as folder:
        saved, output = Path(folder, "egt.gaspath"), Path(folder, "corrected.parquet")
        options = ("--target", TARGET, "--inputs", INPUTS, "--engines", ENGINES, "-o", saved)
        yield "`sensor fit`, three flights [s]", timed_command("sensor", "fit", *paths[:3], *options)[0]
        yield (
            "`sensor correct`, one flight [s]",
            timed_command("sensor", "correct", saved, paths[3], "-o", output)[0],
        )
