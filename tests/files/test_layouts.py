"""Seeded tables in mixed layouts: each must read back as the values that it was made from."""

import random

import pytest

NAMES = ["N", "T", "h", "P3/P2", "EGT_1", "Fuel Flow", "speed", "Mach", "m", "N1 %", "x"]
UNITS = ["K", "°C", "kg/s", "rpm", "%", "psig", "s"]
TITLES = [[], [], ["Bench run 7"], ["Test cell 2, engine B", "Date: 2024-01-02", ""], ["# made by hand", "#"]]


def made_up(seed):
    """The text of a file, and the headers and rows that it stands for."""
    chance = random.Random(seed)
    separator = chance.choice([",", ", ", ";", "\t", " ", "   "])
    blanks = not separator.strip(" ")
    point = "." if "," in separator else chance.choice(".,")
    names = chance.sample(
        [name for name in NAMES if separator != " " or " " not in name], chance.randint(2, 6)
    )
    units = [chance.choice(UNITS) for _ in names]
    rows = [
        [round(chance.uniform(-50, 5000), 2) if n % 2 else chance.randint(0, 3000) for n in range(len(names))]
        for _ in range(chance.choice([1, 2, 3, 8, 40]))
    ]
    for row in rows[:-1]:
        if chance.random() < 0.3:
            row[chance.randrange(len(row))] = None
    place = chance.choice(["header", "below", "above", "nowhere"])
    # Over or under a row of units, names that are all units too could be either row.
    if chance.random() < 0.5 or place in ("below", "above"):
        names, units = ["engine", *names], ["", *units]
        rows = [[chance.choice(["E1", "left"] if blanks else ["E1", "Engine 2"]), *row] for row in rows]
    headers = [
        f"{name} [{unit}]" if unit and place != "nowhere" else name
        for name, unit in zip(names, units, strict=True)
    ]
    gap = chance.choice(["NaN", "NA"] if blanks else ["", "NaN", "n/a"])
    unit_row = [unit or ("-" if blanks else "") for unit in units]
    head = {"below": [names, unit_row], "above": [unit_row, names]}.get(place, [headers])
    body = [[gap if cell is None else str(cell).replace(".", point) for cell in row] for row in rows]
    lines = chance.choice(TITLES) + [separator.join(cells) for cells in head + body]
    return chance.choice(["\n", "\r\n"]).join([*lines, ""]), headers, [tuple(row) for row in rows]


@pytest.mark.parametrize("first", [0, 100, 200])
def test_made_up_tables(read, first):
    for seed in range(first, first + 100):
        text, headers, rows = made_up(seed)
        frame = read(text).to_frame().fill_nan(None)
        assert (frame.columns, frame.rows()) == (headers, rows), text
