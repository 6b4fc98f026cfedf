"""Sheets and instrument files, written here by other libraries than those that read them where possible."""

import pickle
import zipfile
from datetime import datetime, time, timedelta

import h5py
import numpy as np
import openpyxl
import pytest
from nptdms import ChannelObject, TdmsWriter
from scipy.io import savemat

from gaspath import GaspathError, read_table
from gaspath.files import limits

NAN = np.nan
TWO_RATES = [[0, 1, 7], [0.5, 2, NAN], [1, 3, 9], [1.5, 4, NAN]]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def assert_two_rates(table):
    assert table.to_frame().columns == ["time [s]", "EGT [DEG C]", "N1"]
    np.testing.assert_array_equal(table.frame.to_numpy(), TWO_RATES)


def test_a_sheet_as_people_keep_one(tmp_path):
    rows = [
        ["Bench run 7"],
        [],
        [None, "when", "clock", "run time", "x", "id", "n"],
        [None, None, None, None, "kg/s", None, "rpm"],
        [None, datetime(2024, 1, 2, 3, 4), time(23, 0), timedelta(hours=2), 1e-12, "007", "45.032"],
        [],
        [None, datetime(2024, 1, 2, 3, 5), time(1, 0), timedelta(hours=30), 1.234, "12", "1.000,5"],
        [None, "Total", None, None, 1.234],
    ]
    table = read_table(workbook(tmp_path / "a.xlsx", Cover=[["Notes"], ["Rate", 5]], Data=rows))
    assert table.to_frame().columns == ["when", "clock", "run time [s]", "x [kg/s]", "id", "n [rpm]"]
    assert table.frame[:, 2:].rows() == [(7200, 1e-12, "007", 45032), (108000, 1.234, "12", 1000.5)]
    assert np.diff(table.numbers("when")) == 60
    assert np.diff(table.numbers("clock")) == 7200
    assert table.row_label(1).endswith("sheet 'Data', row 7")
    assert "not Cover" in table.notes[0]


def test_a_sheet_too_large_is_refused_before_it_is_loaded(tmp_path, monkeypatch):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(GaspathError, match="cells from A1"):
        read_table(tmp_path / "far.xlsx")
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 10**6)
    with zipfile.ZipFile(tmp_path / "packed.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * 10**7)
    with pytest.raises(GaspathError, match="once unpacked"):
        read_table(tmp_path / "packed.xlsx")


def test_mat_with_a_struct_per_channel(tmp_path):
    egt = {"data": np.uint8([1, 2, 3, 4]), "Rate": np.uint8(2), "Units": "DEG C", "Description": "gas"}
    savemat(tmp_path / "a.mat", {"EGT": egt, "N1": {"data": [7, 9], "Rate": 1, "Units": ""}})
    assert_two_rates(read_table(tmp_path / "a.mat"))


def test_mat_with_plain_arrays(tmp_path):
    savemat(tmp_path / "a.mat", {"run": {"t": [0, 1, 2]}, "P": np.arange(6).reshape(3, 2), "gain": 2})
    table = read_table(tmp_path / "a.mat")
    assert table.frame.to_dict(as_series=False) == {"t": [0, 1, 2], "P_1": [0, 2, 4], "P_2": [1, 3, 5]}
    assert "left out gain" in table.notes[0]


@pytest.mark.parametrize(
    ("channels", "message"),
    [
        ({"a": [1, 2, 3], "b": [1, 2]}, "how they line up"),
        ({"a": {"data": [1, 2], "Rate": 0}}, "not a positive number"),
        ({"a": {"data": [1, 2], "Rate": 1e9}, "b": {"data": [1, 2], "Rate": 1}}, "fast samples"),
    ],
)
def test_channels_that_cannot_be_lined_up(tmp_path, channels, message):
    savemat(tmp_path / "a.mat", channels)
    with pytest.raises(GaspathError, match=message):
        read_table(tmp_path / "a.mat")


def test_mat_version_7_3(tmp_path):
    """MATLAB's layout: a 512-byte text header, transposed arrays, and text as 16-bit codes."""
    with h5py.File(tmp_path / "a.mat", "w", userblock_size=512) as file:
        fields = {"EGT/data": [1, 2, 3, 4], "EGT/Rate": [2], "N1/data": [7, 9], "N1/Rate": [1]}
        for name, values in fields.items():
            file.create_dataset(name, data=np.array([values], float)).attrs["MATLAB_class"] = b"double"
        file.create_dataset("EGT/Units", data=np.uint16([[*b"DEG C"]]).T).attrs["MATLAB_class"] = b"char"
    with (tmp_path / "a.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")
    assert_two_rates(read_table(tmp_path / "a.mat"))


def test_hdf5_groups_with_times_of_their_own(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.update({"fast/time": [0, 0.5, 1, 1.5], "fast/EGT": np.array([1, 2, 3, 4], ">f4")})
        file.update({"slow/time": [0, 1000], "slow/N1": [7, 9]})
        file["fast/EGT"].attrs["units"], file["slow/time"].attrs["units"] = "DEG C", "ms"
    assert_two_rates(read_table(tmp_path / "a.h5"))


def test_hdf5_records_are_read_and_links_are_not(tmp_path):
    with h5py.File(tmp_path / "other.h5", "w") as file:
        file["x"] = [5, 6]
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["log"] = np.array([(b"E1", 1.5), (b"E2", 2.5)], [("id", "S2"), ("x [K]", "f8")])
        file["outside"] = h5py.ExternalLink(str(tmp_path / "other.h5"), "x")
        file["loop"] = file["/"]
    table = read_table(tmp_path / "a.h5")
    assert (table.frame.rows(), table.units) == ([("E1", 1.5), ("E2", 2.5)], {"x": "K"})
    assert "loop, outside" in table.notes[0]


def test_ncmapss_is_shown_as_its_flights(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["A_var"] = [b"cycle", b"unit", b"Fc", b"hs"]
        file["A_dev"] = np.array([[1, 2, 1, 1]] * 3 + [[2, 2, 1, 1]] * 2, float)
        file["A_test"] = np.array([[1, 9, 1, 1]], float)
    assert read_table(tmp_path / "a.h5").frame.rows() == [
        ("dev", 2, 1, 3),
        ("dev", 2, 2, 2),
        ("test", 9, 1, 1),
    ]


def test_tdms(tmp_path):
    egt = ChannelObject("g", "EGT", np.arange(1.0, 5), {"wf_increment": 0.5, "unit_string": "DEG C"})
    with TdmsWriter(tmp_path / "a.tdms") as writer:
        writer.write_segment([egt, ChannelObject("g", "N1", np.array([7, 9]), {"wf_increment": 1.0})])
    assert_two_rates(read_table(tmp_path / "a.tdms"))
    (tmp_path / "a.tdms").write_bytes((tmp_path / "a.tdms").read_bytes()[:-8])
    with pytest.raises(GaspathError, match="cut off"):
        read_table(tmp_path / "a.tdms")


def lvm(*segments):
    text = (
        "LabVIEW Measurement\t\nSeparator\tTab\nDecimal_Separator\t,\nX_Columns\tNo\n***End_of_Header***\t\n"
    )
    for clock, rows in segments:
        text += (
            f"\t\nChannels\t2\t\t\nSamples\t2\t2\t\nDate\t2024/01/02\t2024/01/02\t\nTime\t{clock}\t{clock}\t\n"
            "Y_Unit_Label\t°C\tN\t\nX0\t0,0\t0,0\t\nDelta_X\t0,5\t0,5\t\n***End_of_Header***\t\t\t\n"
            f"X_Value\tT\tF\tComment\n{rows}"
        )
    return text


def test_lvm_segments_follow_each_other_and_no_pickle_is_opened(read, tmp_path):
    (tmp_path / "a.lvm.pkl").write_bytes(pickle.dumps({"Segments": 0}))
    text = lvm(("10:00:00,0", "\t1,5\t2\n\t2,5\t3\n"), ("10:00:10,0", "\t3,5\t4\n\t4,5\t5\n"))
    frame = read(text, "a.lvm", "cp1252").to_frame()
    assert frame.columns == ["time [s]", "T [°C]", "F [N]"]
    assert frame.rows() == [(0, 1.5, 2), (0.5, 2.5, 3), (10, 3.5, 4), (10.5, 4.5, 5)]


@pytest.mark.parametrize("rows", ["\t1\t2\n\t2\n", "\t1\t2\n\t2\t3", "\t1\tOVER\n\t2\t3\n"])
def test_a_damaged_lvm_is_refused(read, rows):
    with pytest.raises(GaspathError, match="cut off"):
        read(lvm(("10:00:00", rows)), "a.lvm")


def test_a_workbooks_percentages_are_read_as_shown(tmp_path):
    book = openpyxl.Workbook()
    rows = [["load [%]", "share", "typed [%]"], [0.3, 1, 45], [-0.075, 0.07, 50]]
    for row, values in enumerate(rows, 3):
        for column, (value, style) in enumerate(zip(values, ("0%", "0.0 %", '0"%"'), strict=True), 2):
            book.active.cell(row, column, value).number_format = style
    book.save(tmp_path / "shares.xlsx")
    assert read_table(tmp_path / "shares.xlsx").to_frame().to_dict(as_series=False) == {
        "load [%]": [30, -7.5],
        "share [%]": [100, 7],
        "typed [%]": [45, 50],
    }
