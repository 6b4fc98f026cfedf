"""The peers of the life tool: LightGBM on window features, a PyTorch LSTM, and ProgPy."""

import copy
import itertools

import numpy as np
import pandas as pd


def per_regime(train, test, sensors, conditions):
    """Both frames with each sensor standardised within its operating regime, as is usual for C-MAPSS."""

    def regime(frame):
        return (frame[conditions] / [2, 0.2, 10]).add(0.3).round().astype(str).agg("|".join, axis=1)

    groups = train[sensors].groupby(regime(train))
    mean, spread = groups.mean(), groups.std()
    sensors = [name for name in sensors if spread[name].min() > 1e-6]
    frames = []
    for frame in (train, test):
        keys = regime(frame)
        frames.append(frame.copy())
        frames[-1][sensors] = (frame[sensors] - mean.loc[keys, sensors].to_numpy()) / spread.loc[
            keys, sensors
        ].to_numpy()
    return *frames, sensors


def window_features(frame, sensors, constants, windows):
    """Age, constants, and each sensor's value, window means, slopes, and change since new."""
    by_asset = frame.groupby("asset", sort=False)
    columns = [frame[["time", *constants, *sensors]]]
    so_far = by_asset[sensors].expanding().mean().droplevel(0)
    new = so_far.where(by_asset.cumcount() < windows[1]).groupby(frame["asset"]).ffill()
    for window in windows:
        means = by_asset[[*sensors, "time"]].rolling(window, min_periods=1).mean().droplevel(0)
        change = means - means.groupby(frame["asset"]).shift(window)
        columns += [means[sensors], means[sensors] - new, change[sensors].div(change["time"], axis=0)]
    return pd.concat(columns, axis=1).loc[frame.index].to_numpy()


def lightgbm_forecast(train, test, sensors, constants, windows, cap=np.inf, stride=1):
    """Forecasts for every test row, with size, rounds and loss chosen by cross-validation over assets."""
    import lightgbm
    from sklearn.model_selection import GroupKFold

    inputs = window_features(train, sensors, constants, windows)[::stride]
    target, asset = np.minimum(train["rul"].to_numpy(), cap)[::stride], train["asset"][::stride]
    data = lightgbm.Dataset(inputs, target, params={"verbose": -1, "max_bin": 127})
    folds = list(GroupKFold(4).split(inputs, groups=asset))
    metric = "l2" if np.isfinite(cap) else "l1"
    trials = []
    for leaves, objective in itertools.product((8, 31), {"l2", metric}):
        settings = {"objective": objective, "metric": metric, "num_leaves": leaves, "learning_rate": 0.05}
        settings |= {"feature_fraction": 0.3, "verbose": -1, "max_bin": 127, "seed": 0, "num_threads": 1}
        stop = [lightgbm.early_stopping(30, verbose=False)]
        errors = lightgbm.cv(settings, data, 800, folds=folds, callbacks=stop)[f"valid {metric}-mean"]
        trials.append((errors[-1], len(errors), settings))
    _, rounds, settings = min(trials, key=lambda trial: trial[0])
    booster = lightgbm.train(settings, data, rounds)
    return np.clip(booster.predict(window_features(test, sensors, constants, windows)), 0, cap)


def lstm_forecast(train, test, sensors, cap, window=50):
    """Each test asset's last forecast, from an LSTM trained until held-back engines stop improving."""
    import torch

    torch.manual_seed(0)

    def windows(frame, rows):
        first = (np.arange(len(frame)) - frame.groupby("asset").cumcount().to_numpy())[rows]
        values = np.column_stack([frame[sensors], frame["time"] / 200]).astype(np.float32)
        return torch.from_numpy(values[np.maximum(rows[:, None] - np.arange(window)[::-1], first[:, None])])

    inputs = windows(train, np.arange(len(train)))
    target = torch.tensor(np.minimum(train["rul"].to_numpy(), cap) / cap, dtype=torch.float32)
    held = torch.tensor((train["asset"] % 5 == 0).to_numpy())
    lstm, head = torch.nn.LSTM(inputs.shape[2], 64, batch_first=True), torch.nn.Linear(64, 1)
    network = torch.nn.ModuleList([lstm, head])
    optimiser = torch.optim.Adam(network.parameters(), 2e-3)
    schedule = torch.optim.lr_scheduler.ReduceLROnPlateau(optimiser, factor=0.3, patience=2)

    def forward(batch):
        return head(lstm(batch)[0][:, -1])[:, 0]

    best, best_epoch, fitting = (np.inf, None), 0, torch.nonzero(~held)[:, 0]
    for epoch in range(100):
        for rows in fitting[torch.randperm(len(fitting))].split(256):
            optimiser.zero_grad()
            torch.nn.functional.mse_loss(forward(inputs[rows]), target[rows]).backward()
            optimiser.step()
        with torch.no_grad():
            error = torch.nn.functional.mse_loss(forward(inputs[held]), target[held]).item()
        schedule.step(error)
        if error < best[0]:
            best, best_epoch = (error, copy.deepcopy(network.state_dict())), epoch
        elif epoch - best_epoch >= 6:
            break
    network.load_state_dict(best[1])
    with torch.no_grad():
        last = np.flatnonzero(test["asset"] != test["asset"].shift(-1))
        return np.clip(forward(windows(test, last)).numpy() * cap, 0, cap)


def progpy_tracker(train, threshold, step=1000):
    """A factory of trackers: ProgPy's particle filter and Monte Carlo on Paris' law, at their default sizes.

    The exponent, the prior on the rate and the noise all come from the training specimens. A tracker takes
    each reading in turn, and gives the mean remaining life when asked to forecast.
    """
    from progpy import PrognosticsModel
    from progpy.predictors import MonteCarlo
    from progpy.state_estimators import ParticleFilter
    from progpy.uncertain_data import MultivariateNormalDist

    steps = train.groupby("asset")[["time", "length"]].diff().dropna()
    middle = train["length"][steps.index] - steps["length"] / 2
    speed = steps["length"] / steps["time"]
    power = np.polyfit(np.log(middle), np.log(speed), 1)[0]
    ends = train.groupby("asset")["time"].max()
    start = train["length"].min()
    rates = np.log((start ** (1 - power) - threshold ** (1 - power)) / (power - 1) / ends)

    class Crack(PrognosticsModel):
        inputs, states, outputs, events = (), ("length", "rate"), ("length",), ("failure",)
        is_vectorized = True

        def initialize(self, u=None, z=None):
            return self.StateContainer({"length": start, "rate": rates.mean()})

        def next_state(self, x, u, dt):
            shrunk = np.maximum(x["length"] ** (1 - power) - (power - 1) * np.exp(x["rate"]) * dt, 1e-9)
            return self.StateContainer({"length": shrunk ** (1 / (1 - power)), "rate": x["rate"]})

        def output(self, x):
            return self.OutputContainer({"length": x["length"]})

        def event_state(self, x):
            return {"failure": 1 - x["length"] / threshold}

        def threshold_met(self, x):
            return {"failure": x["length"] >= threshold}

    def new_tracker():
        # ProgPy scales process noise by the step.
        model = Crack(process_noise={"length": 0.05 / step, "rate": 0.002 / step})
        prior = MultivariateNormalDist(Crack.states, [start, rates.mean()], np.diag([1e-4, rates.var()]))
        particles = ParticleFilter(model, prior, measurement_noise={"length": 0.3}, dt=step)

        def track(time, length, forecast):
            particles.estimate(time, {}, {"length": length})
            if not forecast:
                return None
            ends = MonteCarlo(model).predict(particles.x, t0=time, dt=step, save_freq=1e9).time_of_event
            return ends.mean["failure"] - step / 2 - time

        return track

    return new_tracker
