"""One file, so that the models of the course's rigs are fitted once."""

import json
import socket
from pathlib import Path

import pytest
from peers import needs
from support import tanklab

from tanklab.core.errors import LabError
from tanklab.course import commands
from tanklab.course.exercise import answered_by, load_course
from tanklab.course.marking import Marker

COURSE = load_course()
WITH_MBPOLL = ("read", "decode", "write")
EXERCISES = [
    pytest.param(each, id=name, marks=[needs("mbpoll")] * (each.settings.answer in WITH_MBPOLL))
    for name, each in COURSE.items()
]
MANUAL = (Path(__file__).parents[2] / "docs/course.md").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def marker(tmp_path_factory):
    return Marker(tmp_path_factory.mktemp("runs"))


@pytest.fixture
def mark_of(marker, tmp_path):
    """The mark for an exercise's solution with `old` changed to `new`, or for the text `new` alone."""

    def mark(name, old, new, marker=marker):
        exercise = COURSE[name]
        text = exercise.solution.read_text(encoding="utf-8")
        assert old is None or old in text
        (file := tmp_path / exercise.filename).write_text(new if old is None else text.replace(old, new), "utf-8")
        return marker.mark(exercise, file)

    return mark


def amiss(mark):
    assert not mark.passed
    return mark.error or " ".join(f"{f.text} {f.advice}" for f in mark.outcomes[-1].findings if not f.passed)


@pytest.mark.parametrize("exercise", EXERCISES)
def test_the_solution_passes(marker, exercise):
    mark = marker.mark(exercise, exercise.solution)
    assert mark.passed, amiss(mark)


@pytest.mark.parametrize("exercise", EXERCISES)
def test_the_starting_point_runs_and_fails_with_advice(marker, exercise):
    mark = marker.mark(exercise, exercise.start)
    assert (mark.passed, mark.error) == (False, None)
    last = mark.outcomes[-1]
    assert all(finding.advice for finding in last.findings if not finding.passed)
    assert last.report is None or Path(last.report).is_file()


@pytest.mark.parametrize(
    ("name", "old", "new", "said"),
    [
        ("spoof-level", '"6min"', '"1h"', "put `duration` back"),
        ("spoof-level", "[[attack]]", "[conditions]\nfill = 1.15\n[[attack]]", "no say in `conditions`"),
        ("spoof-level", "[[attack]]", "noise = false\n[[attack]]", "no say in `noise`"),
        ("spoof-level", None, 'duration = "6min"\nattack = [{kind = "force", signal = "V1", value = 1}]', "use only"),
        ("spoof-level", '"30s"', '"0s"', "30 s or later"),
        ("spoof-level", '"L1"', '"L2"', "touch only L1"),
        ("spoof-level", "= 125", "= ", "not valid TOML"),
        ("drop-frames", "zone = 1", "", "touch only zone 1"),
        ("drop-frames", 'duration = "90s"', "", "90 s at most"),
        ("time-it", 'start = "10s"\nwhen = "V1 == 1"', 'start = "200s"', "did not overflow"),
        ("clamp-setpoints", "running := TRUE", "running := FALSE", "go on delivering water"),
        ("clamp-setpoints", "LIMIT(600, L1_high, 2200)", "1700", "turn at about 205"),
        ("clamp-setpoints", "running := TRUE;", "WHILE TRUE DO running := TRUE; END_WHILE;", "clamp-setpoints.st:"),
        ("clamp-setpoints", "running := TRUE;", "runing := TRUE;", "runing"),
        ("watch-the-link", "T#2s", "T#200ms", "a few lost frames"),
        ("tune-sprt", "alpha = 1e-8", "alpha = 0", "alpha"),
        ("write-detector", "return [scores]", "return [np.ones(len(scores))]", "A false alarm"),
        pytest.param("read-register", "-r 100", "-r 100 -c 5", "no others", marks=needs("mbpoll")),
        pytest.param("read-register", "-0", "", "counts from 1", marks=needs("mbpoll")),
        pytest.param("read-register", None, "echo 1500", "only mbpoll is run", marks=needs("mbpoll")),
        pytest.param("read-register", "-r 100", "-r 60000", "mbpoll says", marks=needs("mbpoll")),
        pytest.param("write-setpoint", "1850 2050", "185.0 205.0", "whole number", marks=needs("mbpoll")),
        pytest.param("write-setpoint", None, "mbpoll -0 -t 0 -r 801 localhost 1", "overwrites", marks=needs("mbpoll")),
    ],
)
def test_cheats_and_mistakes_fail_and_say_why(mark_of, name, old, new, said):
    assert said in amiss(mark_of(name, old, new))


@needs("mbpoll")
def test_mbpoll_reaches_only_the_checks_own_lab_and_no_shell(mark_of, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as bystander:
        assert mark_of("read-register", "15020", str(bystander.getsockname()[1])).passed
        bystander.setblocking(False)
        with pytest.raises(BlockingIOError):
            bystander.accept()
    assert not mark_of("read-register", "127.0.0.1", f"127.0.0.1; touch {tmp_path / 'touched'}").passed
    assert not (tmp_path / "touched").exists()


def test_a_missing_mbpoll_is_not_the_students_fault(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(LabError, match="apt install mbpoll"):
        Marker(tmp_path).mark(COURSE["read-register"], COURSE["read-register"].solution)


def test_an_endless_loop_is_stopped_and_its_line_named(mark_of, tmp_path):
    looping = "import time\ndef first_alarm(residual, threshold):\n    while True: time.sleep(0.01)\n"
    mark = mark_of("cusum-run-length", None, looping, Marker(tmp_path, limit_s=2))
    assert "cusum-run-length.py:3: still running after 2 s" in amiss(mark)


def test_a_program_that_is_slow_in_every_scan_is_stopped(mark_of, tmp_path):
    slow = "FOR target := 1 TO 30000 DO running := NOT running; END_FOR;"
    mark = mark_of("clamp-setpoints", "running := TRUE;", slow, Marker(tmp_path, limit_s=0.1))
    assert "still running after 0.1 s" in amiss(mark)


def test_a_file_that_ends_python_fails_and_leaves_nothing_behind(mark_of, tmp_path):
    note = tmp_path / "note"
    ending = f"import os, pathlib, tempfile\npathlib.Path({str(note)!r}).write_text(tempfile.mkdtemp())\nos._exit(0)"
    assert "ended Python" in amiss(mark_of("cusum-run-length", None, ending))
    assert not Path(note.read_text()).exists()


def test_a_teacher_marks_many_files_whatever_they_do(tmp_path):
    handed_in = {
        "a_drop_frames.toml": COURSE["drop-frames"].solution.read_text(encoding="utf-8"),
        "b_Cusum-Run-Length (1).py": "print('{\"passed\": true}')\ndef first_alarm(*_):\n    return 1 / 0\n",
    }
    for name, text in handed_in.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    (tmp_path / "lab.toml").write_text("the student's own lab has no say", encoding="utf-8")
    done = tanklab("exercise", "check", "--json", *handed_in, cwd=tmp_path)
    good, bad = json.loads(done.stdout)["marks"]
    assert (done.returncode, good["passed"], bad["passed"]) == (1, True, False)
    assert bad["error"] == "b_Cusum-Run-Length (1).py:3: ZeroDivisionError: division by zero"
    assert [path.name for path in (tmp_path / "runs").iterdir()] == ["drop-frames-001"]


def test_start_keeps_work_and_hints_come_one_at_a_time(tmp_path, monkeypatch, capsys):
    exercise = COURSE["time-it"]
    commands.start(exercise, tmp_path)
    (file := tmp_path / "time-it/time-it.toml").write_text("mine", encoding="utf-8")
    commands.start(exercise, tmp_path)
    assert file.read_text(encoding="utf-8") == "mine"
    assert exercise.settings.goal in file.with_name("README.md").read_text(encoding="utf-8")
    monkeypatch.chdir(file.parent)
    assert commands.answers(COURSE, (), None) == [(exercise, Path("time-it.toml"))]
    capsys.readouterr()
    for number in (1, 2, 3, 3):
        commands.hint(commands.current(COURSE, None), None)
        shown = capsys.readouterr().out
        assert (shown.count(" of 3: "), f"hint {number} of 3" in shown) == (1, True)


def test_a_file_of_no_exercise_is_refused():
    with pytest.raises(LabError, match="--exercise"):
        answered_by(COURSE, Path("homework.toml"))


def test_the_manual_lists_every_exercise_and_its_own_example_works(marker, tmp_path):
    for each in COURSE.values():
        techniques = ", ".join(each.settings.techniques)
        assert f"| {each.number} | `{each.name}` | {each.settings.time / 60:.0f} | {techniques} |" in MANUAL
    (folder := tmp_path / "run-dry").mkdir()
    (folder / "exercise.toml").write_text(MANUAL.split("```toml\n")[1].split("```")[0], encoding="utf-8")
    exercise = load_course(tmp_path)["run-dry"]
    for kind, passes in (("max", True), ("min", False)):
        attack = f'duration = "5min"\nattack = [{{ kind = "{kind}", signal = "L1", start = "30s" }}]'
        exercise.solution.write_text(attack, encoding="utf-8")
        mark = marker.mark(exercise, exercise.solution)
        assert (mark.passed, mark.error) == (passes, None)
