"""Every command and its library call, on a small input and on ten times the usual one.

python benchmarks/timing.py [files life engine deck sensor control plume fleet]
"""

import contextlib
import os
import shlex
import tempfile
import warnings
from functools import partial, wraps

import timing_inputs as inputs
from common import print_table, run_parts, timed, timed_command

import gaspath
from gaspath.models.export import export

HEADER = ("command", "input", "command [s]", "CPU [s]", "peak [MB]", "library call [s]")
# A call this quick is made again, which leaves out what the first one had to import or load.
_REPEAT_UNDER = 2.0


def row(size, command, call, repeat=True):
    """Time ``command`` in a process of its own, and then ``call`` in this one."""
    arguments, before = shlex.split(command), os.times()
    seconds, peak = timed_command(*arguments)
    after = os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    library = f"{call_seconds(call, repeat):.3f}"
    return inputs.title(command), size, f"{seconds:.2f}", f"{cpu:.2f}", f"{peak:,.0f}", library


def call_seconds(call, repeat):
    first = timed(call)[0]
    return min(first, timed(call)[0]) if repeat and first < _REPEAT_UNDER else first


def part(rows):
    """Print the rows as a table, working in a folder that is then removed."""

    @wraps(rows)
    def run():
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            print_table(rows.__name__, HEADER, rows())

    return run


def exported(tool, model):
    return row(f"a {tool} model", f"export {model} -o out.onnx", partial(export, model, "out.onnx"))


def with_model(path, method, *arguments, **options):
    return lambda: getattr(gaspath.load(path), method)(*arguments, **options)


@part
def files():
    for rows, suffix in (
        (100, ".csv"),
        (10**6, ".csv"),
        (10**6, ".parquet"),
        (100, ".xlsx"),
        (50_000, ".xlsx"),
    ):
        log = inputs.log(rows, suffix)
        yield row(f"{rows:,} rows by 20, {suffix}", f"inspect {log}", partial(gaspath.read_table, log))


@part
def life():
    from gaspath import life

    options, known = "--asset engine --all-failed", {"asset": "engine", "all_failed": True}
    for engines in (500, 20):
        logs = inputs.fleet(engines)
        fit = partial(life.fit, logs, **known)
        yield row(f"{engines:,} engines", f"life fit {logs} {options} -o life{engines}.gaspath", fit)
    model = "life500.gaspath"
    for engines in (5, 500):
        running, ended = inputs.fleet(engines, engines), inputs.fleet(engines)
        command, size = f"life predict {model} {running} -o out.csv", f"{engines:,} engines"
        yield row(size, command, with_model(model, "predict", running))
        yield row(
            f"{size}, every row", f"{command} --history", with_model(model, "predict", running, history=True)
        )
        yield row(size, f"life evaluate {model} {ended}", with_model(model, "evaluate", ended))
    yield row("20 engines", f"life compare {logs} {options}", partial(life.compare, logs, **known))


@part
def engine():
    from gaspath import engine

    def new():
        engine.write_engine(engine.load_engine("turboshaft"), "mine.toml")

    yield row("a turboshaft", "engine new turboshaft -o mine.toml", new)
    shaft, jet = engine.load_engine("mine.toml"), engine.load_engine("turbojet")
    engine.simulate(jet, time=[0, 1], speed=6e4)  # Compiles, if this is the first run after an install.
    for count in (10, 100_000):
        points = inputs.points(count)
        call = partial(engine.run_table, shaft, points)
        yield row(f"{count:,} points", f"engine run mine.toml {points} -o out.csv", call)
    for seconds in (10, 3000):
        schedule = inputs.schedule(seconds)
        call = partial(engine.simulate_table, jet, schedule)
        yield row(f"{seconds:,} s", f"engine transient turbojet {schedule} -o out.csv", call)
    for count in (12, 1000):
        run = inputs.bench_run(count)
        call = partial(engine.calibrate, jet, run)
        yield row(f"{count:,} points", f"engine calibrate turbojet {run} -o fitted.toml", call)
    for count in (1, 1000):
        checks = inputs.power_checks(count)
        call = partial(engine.diagnose, shaft, checks, by="check")
        yield row(
            f"{count:,} by 10 points", f"engine diagnose mine.toml {checks} --by check -o out.csv", call
        )


@part
def deck():
    from gaspath import deck
    from gaspath.demo.deck import INPUTS, OUTPUTS

    columns, model = f"--inputs {','.join(INPUTS)} --outputs {','.join(OUTPUTS)}", "deck{}.gaspath".format
    for count in (30, 2000):
        bench = inputs.deck_points(count)
        fit = partial(deck.fit, bench, INPUTS, OUTPUTS)
        yield row(f"{count:,} points", f"deck fit {bench} {columns} -o {model(count)}", fit)
    for fitted, count in ((30, 10), (2000, 20_000)):
        points = inputs.deck_points(count)
        command = f"deck predict {model(fitted)} {points} -o out.csv"
        yield row(
            f"{count:,} rows, deck of {fitted:,}", command, with_model(model(fitted), "predict", points)
        )
    for fitted, count in ((30, 5), (2000, 50)):
        call = partial(deck.suggest, gaspath.load(model(fitted)), count)
        yield row(f"{count} points, deck of {fitted:,}", f"deck suggest {model(fitted)} -n {count}", call)
    yield exported("deck", model(2000))
    yield row(
        "30 points",
        f"deck compare deck30.csv {columns}",
        partial(deck.compare, "deck30.csv", INPUTS, OUTPUTS),
    )


@part
def sensor():
    from gaspath import sensor
    from gaspath.sensor.flights import INPUTS, TARGET

    columns, model = f"--target {TARGET} --inputs {','.join(INPUTS)}", "sensor.gaspath"
    for count, seconds in ((4, 600), (80, 3600)):
        logs = inputs.flights(count, seconds)
        fit = partial(sensor.fit, logs, TARGET, INPUTS)
        yield row(f"{count} flights of {seconds:,} rows", f"sensor fit {logs} {columns} -o {model}", fit)
    for count, seconds in ((1, 600), (100, 3600)):
        logs = inputs.flights(count, seconds)
        call = partial(sensor.replay, gaspath.load(model), logs)
        yield row(f"{count} by {seconds:,} rows", f"sensor correct {model} {logs} -o out.csv", call)
    yield exported("sensor", model)
    compare = partial(sensor.compare, "flights4x600", TARGET, INPUTS)
    yield row("4 flights of 600 rows", f"sensor compare flights4x600 {columns}", compare)


@part
def control():
    from gaspath import control

    model, effort = "governor.gaspath", 600
    # Compiles, if this is the first run after an install.
    control.simulate("turboshaft", "standard", inputs.scenario(5))
    command = f"control tune turboshaft -o {model} --evaluations {effort} --runs 20"
    yield row(
        f"{effort} evaluations, 20 runs",
        command,
        partial(control.tune, "turboshaft", evaluations=effort, runs=20),
    )
    for seconds in (10, 3000):
        scenario = inputs.scenario(seconds)
        call = partial(control.simulate, "turboshaft", model, scenario)
        yield row(f"{seconds:,} s", f"control simulate turboshaft {model} {scenario} -o out.csv", call)
    yield exported("control", model)
    call = partial(control.compare, "turboshaft", evaluations=effort)
    yield row(f"{effort} evaluations", f"control compare turboshaft --evaluations {effort}", call)


@part
def plume():
    from gaspath import plume

    references = {
        "hot": "hot.csv",
        "hot_temperature": inputs.HOT,
        "cold": "cold.csv",
        "cold_temperature": inputs.COLD,
    }
    options = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in references.items())
    for count in (20, 1280):
        size, (spectra, _, raw) = f"{count:,} spectra", inputs.spectra(count)
        yield row(
            size, f"plume simulate -n {count} -o out.csv", partial(plume.simulate, plume.Campaign(count))
        )
        yield row(
            size, f"plume calibrate {raw} {options} -o out.csv", partial(plume.calibrate, raw, **references)
        )
        yield row(size, f"plume convert {spectra} -o out.parquet", partial(plume.read_spectra, spectra))
        yield row(size, f"plume fit {spectra} -k 2 -o plume.gaspath", partial(plume.fit, spectra, 2))
        command = f"plume predict plume.gaspath {spectra} -o out.csv"
        yield row(size, command, with_model("plume.gaspath", "predict", spectra))
    call = partial(plume.compare, "spectra20.csv", "labels20.csv")
    yield row("20 spectra", "plume compare spectra20.csv --labels labels20.csv", call)


@part
def fleet():
    """The station serves from this process. A command and its call each have an engine of their own."""
    from gaspath import fleet, sensor
    from gaspath.sensor.flights import INPUTS, TARGET

    model = "sensor.gaspath"
    sensor.fit(inputs.flights(6, 1200, loads=(0.3, 0.55)), TARGET, INPUTS).save(model)
    yield row("", "ground init station", lambda: fleet.Station.create("other").close(), repeat=False)
    options = fleet.ServeOptions(0, 0, retrain_every=0)
    with fleet.Station.open("station") as station, fleet.serving(station, options) as addresses:
        for count, seconds in ((4, 600), (100, 3600)):
            size, log, one, twin = (
                f"{count} flights of {seconds:,} rows",
                inputs.joined_flights(count, seconds),
                f"A{count}",
                f"B{count}",
            )
            enroll = row(
                "", f"ground enroll station {one} -o {one}", partial(station.enroll, twin, twin), False
            )
            publish = row(
                "",
                f"ground publish station {one} {model}",
                partial(fleet.publish, station, twin, model),
                False,
            )
            if count == 4:
                yield from (enroll, publish)
            call = partial(fleet.run_edge, twin, addresses.link, log, fleet.EdgeOptions(model))
            yield row(
                size, f"edge run {one} --ground {addresses.link} --source {log} --model {model}", call, False
            )
            yield row(size, f"ground export station {one} -o out.csv", partial(fleet.export, station, twin))
            call = partial(fleet.retrain, station, fleet.RetrainOptions(), [twin])
            yield row(size, f"ground retrain station {one}", call, False)
        yield row("", f"ground revoke station {one}", partial(station.revoke, twin), False)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    run_parts(files, life, engine, deck, sensor, control, plume, fleet)
