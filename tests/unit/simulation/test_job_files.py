"""A user's CSV of jobs, as people and spreadsheets save it."""

import pytest

from reberth.simulation.csv_table import TraceError
from reberth.simulation.mixed.workload import NodePool, Task, read_tasks

POOLS = [NodePool("K80", 1, 8), NodePool("V100", 1, 4)]
HEADER = "job,duration,arrival,gpus,priority,k80,v100\n"
PLAIN = HEADER + "café,1250,,,,1,2.5\nb,0.5,3,4,-1,0,1.125\n"
EUROPEAN = PLAIN.replace(",", ";").replace(".", ",")
FORMS = {
    "plain": PLAIN,
    "decimal commas": EUROPEAN,
    "thousands with points": EUROPEAN.replace("1250", "1.250"),
    "thousands with commas": PLAIN.replace("1250", '"1,250"'),
    "quoted decimal commas": PLAIN.replace("2.5", '"2,5"')
    .replace("0.5", '"0,5"')
    .replace("1.125", '"1,125"'),
    "other spellings": PLAIN.replace("1250", "1.25E+03").replace(",4,", ",4.0,"),
    "BOM and CRLF": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "CR": PLAIN.replace("\n", "\r"),
    "UTF-16 and tabs": PLAIN.replace(",", "\t").encode("utf-16"),
    "Windows-1252": PLAIN.encode("cp1252"),
    "case and spaces": PLAIN.replace(HEADER, HEADER.upper()).replace(",", " , "),
    "titles and blanks": 'sep=;\n"Jobs, May;;\n\n' + EUROPEAN.replace("\n", "\n;;;\n\n"),
    "empty columns": PLAIN.replace("\n", ",,\n"),
}


def read(folder, content):
    (path := folder / "own.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_tasks(path, POOLS)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_the_same(tmp_path, form):
    first = Task("café", 1250, {"K80": 1, "V100": 2.5})
    second = Task("b", 0.5, {"K80": 0, "V100": 1.125}, arrival=3, gpus=4, priority=-1)
    assert read(tmp_path, FORMS[form]) == ([first, second], [])


def test_column_that_is_not_used_is_reported(tmp_path):
    assert read(tmp_path, PLAIN.replace("arrival", "Submitted"))[1] == ["submitted"]


FAULTS = {
    "has no header": "",
    "line 2: the header lacks v100": "Jobs\njob,duration,k80\na,1,1\n",
    "line 1: the header has two columns named k80": "job,duration,k80,v100,K80\n",
    "line 2: 8 fields, but the header has 7": HEADER + "a,1,5,0,1,0,1,2\n",
    "line 2: duration is '1,250', which may mean 1.25 or 1250": "job;duration;k80;v100\na;1,250;1;2\n",
    "line 2: duration is '1.250', which may mean": "job;duration;k80;v100\na;1.250;1;2\n",
    "line 2: duration is 'NaN', but must be a number": HEADER + "a,NaN,0,1,0,1,2\n",
    "line 2: duration is '0', but must be from": HEADER + "a,0,0,1,0,1,2\n",
    "line 2: arrival is '1e999'": HEADER + "a,1,1e999,1,0,1,2\n",
    "line 2: gpus is '0.5'": HEADER + "a,1,0,0.5,0,1,2\n",
    "line 2: gpus is '1.5', but must be a whole": HEADER + "a,1,0,1.5,0,1,2\n",
    "line 2: k80 is '-1'": HEADER + "a,1,0,1,0,-1,2\n",
    "line 2: k80 is empty, but needs a speed": HEADER + "a,1,0,1,0,,2\n",
    "line 2: 'a' fits on no node: its speed is 0": HEADER + "a,1,0,1,0,0,0\n",
    "line 2: 'a' fits on no node: it needs 8 GPUs, .* has 4": HEADER + "a,1,0,8,0,0,1\n",
    "line 4: 'Total' looks like a row of totals": PLAIN + "Total,9,9,1,0,1,1\n",
    "line 4 is not CSV": PLAIN + '"c,1\n',
    "5,001 jobs, and the most is 5,000": HEADER + "a,1,0,1,0,1,2\n" * 5001,
}


@pytest.mark.parametrize("complaint", FAULTS)
def test_fault_is_named_with_its_file_and_line(tmp_path, complaint):
    with pytest.raises(TraceError, match=f"own.csv.*{complaint}"):
        read(tmp_path, FAULTS[complaint])


def test_huge_file_is_refused(tmp_path):
    with pytest.raises(TraceError, match="larger than 32 MiB"):
        read(tmp_path, bytes(33 * 2**20))
