"""Rounds of retraining on the built-in turboshaft, whose operating range keeps growing."""

import numpy as np
from common import print_table

from gaspath.sensor import fit, replay, retrain
from gaspath.sensor.flights import INPUTS, TARGET, as_log, fly

ROUNDS, FLIGHTS_A_ROUND, WINDOW = 8, 3, 12
FIRST = {"loads": (0.3, 0.55), "altitudes": (500, 2000)}
LAST = {"loads": (0.3, 0.95), "altitudes": (500, 5500)}
# The drift in kelvin, and the compressor's change of efficiency, that the last flight has reached.
CASES = {
    "healthy": (0, 0),
    "drift to +15 K": (15, 0),
    "drift to -15 K": (-15, 0),
    "compressor -3%": (0, -0.03),
}


def retraining():
    """The range widens in round 2 (power) and round 5 (height). Healthy flights then probe the last model."""
    header = ("case", "rounds accepted", "judged before [%]", "judged after [%]", "reference error [K rms]")
    header += ("reference bias [K]", "drift estimate at the end [K]", "status at the end")
    print_table("Retraining", header, (row for seed in range(2) for row in _cases(seed)))


def _cases(seed):
    rng = np.random.default_rng(seed)
    first = fit([as_log(fly(rng, **FIRST)) for _ in range(10)], TARGET, INPUTS)
    probes = [as_log(fly(rng, **LAST)) for _ in range(8)]
    count = ROUNDS * FLIGHTS_A_ROUND
    for name, (drift, loss) in CASES.items():
        model, state, flights, accepted = first, None, [], 0
        for number in range(count):
            turn, share = number // FLIGHTS_A_ROUND + 1, (number + 1) / count
            ranges = FIRST if turn < 2 else {**FIRST, "loads": LAST["loads"]} if turn < 5 else LAST
            flight = fly(
                np.random.default_rng([seed, number]), **ranges, compressor_efficiency_change=share * loss
            )
            flights.append(as_log({**flight, TARGET: flight[TARGET] + share * drift}))
            flown = replay(model, flights[-1], state)
            state = flown.state
            if len(flights) % FLIGHTS_A_ROUND == 0:
                result = retrain(model, flights[-WINDOW:])
                model, accepted = result.model, accepted + result.accepted
        before, after = (replay(each, probes).table.frame for each in (first, model))
        judged = after.filter(after["status"] != "unfamiliar")
        error, end = (judged["predicted"] - judged["measured"]).to_numpy(), flown.table.frame
        shares = (100 * (each["status"] != "unfamiliar").mean() for each in (before, after))
        yield (
            name,
            accepted,
            *shares,
            np.sqrt(np.mean(error**2)),
            error.mean(),
            end["drift"][-1],
            end["status"].mode()[0],
        )
