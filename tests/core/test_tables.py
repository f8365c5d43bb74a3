import pytest

from tanklab.core.errors import LabError
from tanklab.core.tables import read_numbers


@pytest.fixture
def read(tmp_path):
    def read_content(content, required=("Level", "on"), optional=()):
        path = tmp_path / "in.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_numbers(path, required, optional))

    return read_content


SAME_TABLE = {
    "clean": "Level,on\n1.5,1\n-2.125,0\n",
    "no last newline": "Level,on\n1.5,1\n-2.125,0",
    "excel": "\ufeffLevel,on\r\n1.5,TRUE\r\n-2.125,FALSE\r\n",
    "semicolons": "Level;on\n1.5;1\n-2.125;0\n",
    "decimal commas": "Level;on\n1,5;1\n-2,125;0\n",
    "quoted decimal commas": 'Level,on\n"1,5",1\n"-2,125",0\n',
    "tabs": "Level\ton\n1.5\t1\n-2.125\t0\n",
    "case and spaces": ' LEVEL , "On"\n +1.5 , true\n-2125e-3, 0\n',
    "empty rows": "\nLevel,on\n\n1.5,1\n , \n-2.125,0\n\n",
    "title": "Level test; 3 May, rig 2\n\nLevel,on\n1.5,1\n-2.125,0\n",
    "separator hint": "sep=;\nLevel;on\n1.5;1\n-2.125;0\n",
    "other columns": 'on,note,Level,\n1,"a, b\nc",1.5,\n0,,-2.125,\n',
}


@pytest.mark.parametrize("content", SAME_TABLE.values(), ids=SAME_TABLE)
def test_a_table_reads_the_same_however_it_is_saved(read, content):
    assert [row.values for row in read(content)] == [{"Level": 1.5, "on": 1}, {"Level": -2.125, "on": 0}]


def test_rows_know_their_line(read):
    assert [row.line for row in read("title\nLevel,on\n1,1\n\n2,0\n")] == [3, 5]


def test_whole_numbers_stay_exact(read):
    assert read(f"Level,on\n{2**63 - 1},0\n")[0].values["Level"] == 2**63 - 1


def test_an_optional_column_may_be_absent_or_empty(read):
    rows = read("a,b\n1,2\n3,\n5\n", required=["a"], optional=["b", "c"])
    assert [row.values for row in rows] == [{"a": 1, "b": 2}, {"a": 3}, {"a": 5}]


def test_rows_come_before_the_rest_is_read(tmp_path):
    path = tmp_path / "in.csv"
    path.write_bytes(b"a\n" + b"1.00000000000000000\n" * 250_000 + b"\xff")
    assert next(read_numbers(path, ["a"])).values == {"a": 1}


REFUSED = {
    "empty": ("\n", ": the file is empty"),
    "missing column": ("title\nLevel,off\n1,1\n", ":2: no column 'on'; the header must name Level, on"),
    "repeated column": ("Level,on,level\n1,1,1\n", ":1: 2 columns are named 'Level'"),
    "empty cell": ("Level,on\n1,1\n,1\n", ":3: column 'Level' is empty"),
    "short row": ("Level,on\n1\n", ":2: column 'on' is empty"),
    "unquoted decimal comma": ("Level,on\n1,5,1\n", ":2: 3 values under 2 column names"),
    "unit": ("Level,on\n12 mm,1\n", ":2: column 'Level' holds '12 mm', which is no number"),
    "nan": ("Level,on\nnan,1\n", ":2: column 'Level' is empty"),
    "thousands comma": ('Level,on\n"1,200",1\n', ":2: .* two ways; write 1200 for thousands or 1,2000 for"),
    "thousands point": ("Level;on\n0,5;1\n1.200;1\n", ":3: .* two ways"),
    "open quote": ('Level,on\n"1,1\n', ":2: .*quotation marks"),
    "utf-16": ("Level,on\n1,1\n".encode("utf-16"), ": not UTF-8 text"),
    "endless line": ("x" * 1_000_001, ": a line of over 1,000,000 characters"),
}


@pytest.mark.parametrize(("content", "message"), REFUSED.values(), ids=REFUSED)
def test_a_bad_table_gets_its_place_and_cause(read, content, message):
    with pytest.raises(LabError, match=rf"in\.csv{message}"):
        read(content)


def test_a_missing_file(tmp_path):
    with pytest.raises(LabError, match=r"absent\.csv: No such file"):
        next(read_numbers(tmp_path / "absent.csv", ["a"]))
