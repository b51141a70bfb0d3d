import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mottrack import InputError
from mottrack.io.boxfile import read_box_file
from mottrack.io.results import format_rows

HEADER = ["frame", "id", "bb_left", "bb_top", "bb_width", "bb_height", "conf", "x", "y", "z"]
numbers = st.integers(-99999, 99999).map(lambda hundredths: hundredths / 100)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("boxes") / "boxes.txt"

    def read(text, encoding="utf-8"):
        path.write_bytes(text.encode(encoding))
        return read_box_file(path)

    return read


@given(
    rows=st.lists(st.tuples(st.integers(1, 50), st.integers(-1, 2 * 10**9), *[numbers] * 8), min_size=1, max_size=8),
    columns=st.integers(6, 10),
    marks=st.sampled_from([",.", ", .", "\t.", " .", "  .", ";.", ";,", "\t,", ",\t."]),
    newline=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig"]),
    quirks=st.sets(st.sampled_from(["header", "title", "floats", "trailing", "empty rows"])),
)
def test_every_way_of_saving_reads_the_same(read, rows, columns, marks, newline, encoding, quirks):
    delimiter, point = marks[:-1], marks[-1]
    cells = [[str(float(v) if "floats" in quirks else v).replace(".", point) for v in row[:columns]] for row in rows]
    cells = [["Results 2024"]] * ("title" in quirks) + [HEADER[:columns]] * ("header" in quirks) + cells
    cells += [[""] * columns] * ("empty rows" in quirks)
    table = read(newline.join(delimiter.join(row) + delimiter * ("trailing" in quirks) for row in cells), encoding)
    assert table.values.tolist() == [list(row[:columns]) for row in sorted(rows, key=lambda row: row[0])]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,1,1,1,5,5\n\n0,1,1,1,5,5", "line 3: frames are numbered from 1"),
        ("1.5,1,1,1,5,5", "line 1: the frame is not a whole"),
        ("1e12,1,1,1,5,5", "past the limit"),
        ("1,1,1,1,5,5\n2,1,1,1,5,5\n3,1,1,1\n4,1,1,1,5,5", "line 3"),
        ("1,1,1,1,5,5\n2,1,x,1,5,5", "line 2"),
        ("x,1,1,1,5,5\n2,1,1,1,5,5", "line 1"),
        ("1,1,1,1,5,5\n#N/A,1,1,1,5,5", "line 2"),
        ("1,1,1,5,5", "5 columns"),
        ("1;1;1.234,5;1;5;5", "thousands"),
        ("frame,id,x1,y1,x2,y2\n1,1,1,1,5,5", "column 5 is 'x2'"),
        ("id,frame,x,y,w,h\n1,1,1,1,5,5", "column 1 is 'id'"),
        ("Not Found", "expected numbers"),
    ],
)
def test_what_cannot_be_read_is_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_utf16_is_named(read):
    with pytest.raises(InputError, match="UTF-8"):
        read("1,1,1,1,5,5", "utf-16")


@pytest.mark.parametrize(
    ("ending", "classes"), [("", None), (",3,0.5", [3]), (",3,-1,-1", [3]), (",-1,-1,-1", None), (",4,7,0", None)]
)
def test_classes_are_told_from_world_coordinates(read, ending, classes):
    found = read(f"1,1,1,1,5,5,1{ending}").classes()
    assert (found if found is None else found.tolist()) == classes


def test_written_rows_are_one_based_and_read_back(read):
    text = format_rows(3, np.array([7]), np.array([[0.0, 10, 20, 50]]), np.array([0.5]), np.array([2]))
    assert text == "3,7,1.00,11.00,20.00,40.00,0.500,-1,2,-1\n"
    assert read(text).boxes().tolist() == [[0, 10, 20, 50]] and read(text).classes().tolist() == [2]


@pytest.mark.parametrize("text", ["1\t1\t1,210\t20\t30\t60", "1;1;1.210;20;30;60", "1;1;1,210;20;30;60"])
def test_a_mark_that_may_group_thousands_is_refused_unless_another_number_settles_it(read, text):
    with pytest.raises(InputError, match="line 1: 1.210 may be"):
        read(text)
    assert read(f"{text}\n{text.replace('210', '25')}").values[:, 2].tolist() == [1.21, 1.25]
