"""What the corrector can find about a sample, and the status that it reports for each finding."""

from enum import IntEnum

STATUSES = ("ok", "drift", "sensor_fault", "engine_shift", "unfamiliar")


class Finding(IntEnum):
    """Where several hold, the one with the highest number is reported."""

    HEALTHY = 0
    SISTERS_SHIFT = 1
    READS_LOW = 2
    READS_HIGH = 3
    UNFAMILIAR = 4
    NEW_ENGINE = 5
    GAS_PATH_SHIFT = 6
    INPUT_FAILED = 7
    SUDDEN_RISE = 8
    STUCK = 9
    IMPLAUSIBLE = 10
    MISSING = 11

    @property
    def status(self) -> str:
        return _MEANINGS[self][0]

    @property
    def text(self) -> str:
        return _MEANINGS[self][1]


_MEANINGS = {
    Finding.HEALTHY: ("ok", "as expected"),
    Finding.SISTERS_SHIFT: ("engine_shift", "the readings or the inputs of all engines have shifted alike"),
    Finding.READS_LOW: ("drift", "the sensor reads low: inspect the probe and its harness"),
    Finding.READS_HIGH: ("drift", "sensor or local hot streak: inspect"),
    Finding.UNFAMILIAR: ("unfamiliar", "outside the regimes that the reference knows well"),
    Finding.NEW_ENGINE: ("unfamiliar", "a new engine, whose offsets are being learned"),
    Finding.GAS_PATH_SHIFT: ("engine_shift", "the inputs disagree: the engine or an input channel changed"),
    Finding.INPUT_FAILED: ("unfamiliar", "an input is missing or far out of range"),
    Finding.SUDDEN_RISE: ("engine_shift", "a rise too sudden or too high for drift: treat it as real"),
    Finding.STUCK: ("sensor_fault", "the reading is stuck"),
    Finding.IMPLAUSIBLE: ("sensor_fault", "an impossible reading: a fill value, spike or open circuit"),
    Finding.MISSING: ("sensor_fault", "no reading"),
}
