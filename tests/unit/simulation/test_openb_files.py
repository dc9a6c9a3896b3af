"""Reading the trace's CSV files."""

import pytest

from reberth.model.resources import GPU
from reberth.simulation import openb
from reberth.simulation.csv_table import TraceError

HEADER = b"name,cpu_milli,memory_mib,num_gpu,gpu_milli\n"


def pods_of(folder, content):
    (folder / "openb_pod_list_default.csv").write_bytes(content)
    return openb.read_pods(folder)


@pytest.mark.parametrize("delimiter", [b",", b";", b"\t"])
def test_share_of_a_gpu_counts_as_one_in_a_file_saved_by_a_spreadsheet(tmp_path, delimiter):
    content = b"\xef\xbb\xbf" + HEADER.upper() + b"share,500,2,1,460\n\nplain,1000,0,0,0\n"

    pods = pods_of(tmp_path, content.replace(b"\n", b"\r\n").replace(b",", delimiter))

    assert [pod.requests for pod in pods] == [{"cpu": 500, "memory": 2 * 2**20, GPU: 1}, {"cpu": 1000}]


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"", "one column each for name, cpu_milli"),
        (HEADER, "no rows"),
        (HEADER + b"a,1,1\n", "line 2: 3 fields, but the header has 5"),
        (HEADER + b"a,1,1,-1,0\n", "line 2: num_gpu is '-1'"),
        (HEADER + b"a,1,1,1,0\na,1,1,1,0\n", "line 3: name is 'a'"),
        (HEADER + b'"a,1,1,1,0\n', "not CSV"),
        (HEADER + b"a,1,1,1,0\nTotal,1,1,1,0\n", "line 3: 'Total' looks like a row of totals"),
        (b"PK\x03\x04\x00", "not text"),
    ],
)
def test_bad_file_is_named_with_its_fault(tmp_path, content, complaint):
    with pytest.raises(TraceError, match=f"openb_pod_list_default.csv.*{complaint}"):
        pods_of(tmp_path, content)


def test_missing_file_is_reported_with_those_that_exist(tmp_path):
    (tmp_path / "openb_pod_list_default.csv").touch()

    with pytest.raises(TraceError, match=r"gpu_node\.csv does not exist.*has openb_pod_list_default"):
        openb.read_nodes(tmp_path)
