"""What emits where in the exhaust of a kerosene engine."""

# From and to in cm⁻¹. A wavenumber belongs to the first band that holds it.
_BANDS = (
    (2281, 2286, "CO2, through the gap at the ¹³CO2 band origin"),
    (2380, 2400, "CO2, blue spike"),
    (2300, 2380, "CO2 band centre, absorbed by the air"),
    (2200, 2300, "CO2, red wing"),
    (2100, 2200, "CO, and CO2 hot bands"),
    (2000, 2100, "CO"),
    (580, 760, "CO2, 15 µm band"),
    (1250, 2000, "H2O, 6.3 µm band"),
    (2800, 3100, "unburnt hydrocarbons, C-H stretch"),
    (3100, 4000, "H2O and CO2, 2.7 µm bands"),
    (0, 580, "H2O, rotation band"),
)
EDGES = tuple(sorted({edge for low, high, _ in _BANDS for edge in (low, high)}))


def species_at(wavenumber: float) -> str:
    return next(
        (name for low, high, name in _BANDS if low <= wavenumber < high), "continuum: soot or hot parts"
    )
