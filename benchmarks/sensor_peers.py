"""The sensor corrector's peers: AAKR, a linear model with a Kalman bias filter, and PyTorch.

The first two get every advantage that needs no look at the test flight's drift: the same inputs and sister
engines, only the samples in which the engines run, and the best of a grid of settings on the test itself.
"""

from types import SimpleNamespace

import numpy as np

from gaspath.sensor.fitting import networks as training
from gaspath.sensor.memory import BlockMemory
from gaspath.sensor.networks import HIDDEN


def smooth(values, gain, running):
    """An exponential mean that holds while the engines are not running."""
    gains = (gain * running).reshape(-1, *[1] * (values.ndim - 1))
    return BlockMemory({}).average("mean", gains, values)


def aakr(memory, queries, bandwidths):
    """Auto-associative kernel regression: the first column of each query, from its neighbours in memory."""
    centre, scale = memory.mean(axis=0), memory.std(axis=0)
    stored, asked = (((rows - centre) / scale).astype(np.float32) for rows in (memory, queries))
    distances = (stored**2).sum(axis=1) - 2 * asked @ stored.T
    distances -= distances.min(axis=1, keepdims=True)
    weights = (np.exp(distances / np.float32(-2 * bandwidth**2)) for bandwidth in bandwidths)
    return [weight @ memory[:, 0].astype(np.float32) / weight.sum(axis=1) for weight in weights]


def linear_residual(memory, queries):
    """The first column of each query less its least-squares prediction from the others."""
    known, asked = (np.c_[rows[:, 1:], np.ones(len(rows))] for rows in (memory, queries))
    return queries[:, 0] - asked @ np.linalg.lstsq(known, memory[:, 0])[0]


def kalman_bias(residual, running, ratio):
    """A Kalman filter of a bias that walks from zero, with ``ratio`` of process to sensor variance."""
    variance, gains = 0.0, np.zeros(len(residual))
    for sample in np.flatnonzero(running):
        variance += ratio
        gains[sample] = variance = variance / (variance + 1)
    return smooth(residual, gains, running)


def torch_cell(parameters):
    """The drift-gate LSTM in PyTorch, from the same weights: its tensors, a step, and the output layer."""
    import torch

    tensors = {
        name: [torch.tensor(layer[part], requires_grad=True) for part in ("weight", "bias")]
        for name, layer in parameters.items()
    }

    def dense(name, values):
        return torch.addmm(tensors[name][1], values, tensors[name][0])

    def step(features, hidden, cell):
        joined = torch.cat([features, hidden], dim=1)
        entry, forget, candidate, output, gate = dense("lstm", joined).chunk(5, dim=1)
        unexplained = features[:, :1] - features[:, 1:2]
        inflow = gate.sigmoid() * dense("drift_value", unexplained).tanh()
        cell = forget.sigmoid() * cell + entry.sigmoid() * candidate.tanh() + inflow
        return output.sigmoid() * cell.tanh(), cell

    return (
        [tensor for pair in tensors.values() for tensor in pair],
        step,
        lambda hidden: dense("output", hidden),
    )


def torch_train(parameters, examples, seed=0):
    """The product's schedule, batches and loss. Returns the mean loss of the last epoch."""
    import torch

    torch.manual_seed(seed)
    tensors, step, read_out = torch_cell(parameters)
    features, drift = torch.tensor(examples.features), torch.tensor(examples.drift)
    for epochs, rate in training.SCHEDULE:
        optimiser = torch.optim.Adam(tensors, rate, weight_decay=2 * training.WEIGHT_PENALTY, fused=True)
        for _ in range(epochs):
            losses = []
            for rows in torch.randperm(len(features)).reshape(-1, training.BATCH):
                hidden = cell = torch.zeros(len(rows), HIDDEN)
                states = []
                for given in features[rows].unbind(dim=1):
                    hidden, cell = step(given, hidden, cell)
                    states.append(hidden)
                outputs = read_out(torch.stack(states, dim=1).flatten(0, 1)).reshape(len(rows), -1)
                loss = ((outputs - drift[rows])[:, training.WARM_UP :] ** 2).mean()
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
                losses.append(loss.item())
    return float(np.mean(losses))


def torch_namespace():
    """The array functions that the corrector calls, on PyTorch's tensors."""
    import torch

    def bounded(function, clamp):
        return lambda first, second: (function if torch.is_tensor(second) else clamp)(first, second)

    same = ("abs", "exp", "log", "sqrt", "tanh", "isnan", "where", "reshape", "ones_like", "zeros_like")
    return SimpleNamespace(
        **{
            name: getattr(torch, name)
            for name in (*same, "full_like", "concat", "stack", "argmax", "float64")
        },
        max=torch.amax,
        maximum=bounded(torch.maximum, torch.clamp_min),
        minimum=bounded(torch.minimum, torch.clamp_max),
        permute_dims=torch.permute,
        astype=torch.Tensor.to,
        take=lambda values, indices, axis: torch.index_select(values, axis, indices),
    )
