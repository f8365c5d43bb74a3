"""Each CSV in recorded/ holds the inputs and outputs of its program under OpenPLC v3's compiler on x86-64."""

import csv
import io
from itertools import product
from pathlib import Path

import pytest

from tanklab import plc_programs
from tanklab.plc.replay import replay
from tanklab.plc.st import compile_program, functions, load_program
from tanklab.plc.st.addresses import AREAS
from tanklab.plc.st.blocks import STANDARD_BLOCKS
from tanklab.plc.st.datatypes import SCALARS
from tanklab.plc.st.operators import OPERATORS
from tanklab.plc.st.parser import _lark, spell_out

RECORDED = Path(__file__).parent / "recorded"
PROGRAMS = {
    path.stem: path for folder in (RECORDED, Path(plc_programs.__file__).parent) for path in folder.glob("*.st")
}
# The last bit of SIN and its kin is the C library's. All other arithmetic on REALs is the same everywhere.
TOLERANCE = {"maths": 1}


def differences(program, name):
    """(scan, output, ours, OpenPLC's) wherever the two disagree."""
    recording, out = RECORDED / f"{name}.csv", io.StringIO()
    replay(program, recording, out)
    ours = csv.DictReader(out.getvalue().splitlines())
    theirs = csv.DictReader(recording.read_text(encoding="utf-8").splitlines())
    return [
        (scan, output, value, recorded[output])
        for scan, (computed, recorded) in enumerate(zip(ours, theirs, strict=True), start=1)
        for output, value in computed.items()
        if abs(int(value) - int(recorded[output])) > TOLERANCE.get(name, 0)
    ]


@pytest.mark.parametrize("name", sorted(PROGRAMS))
def test_every_scan_matches_openplc(name):
    assert differences(load_program(PROGRAMS[name]), name)[:5] == []


def test_the_trace_of_the_shipped_program_depends_on_every_branch():
    tokens = spell_out(PROGRAMS["tanks"].read_text(encoding="utf-8"))
    # A trace holds only outputs, and much of the block Response shows in memory words alone.
    untraced = range(tokens.index("Response"), tokens.index("PROGRAM"))
    branches = [at for at, token in enumerate(tokens) if token.upper() in ("THEN", "ELSE") and at not in untraced]
    assert branches
    for at in branches:
        cut_short = "".join([*tokens[: at + 1], " RETURN;", *tokens[at + 1 :]])
        assert differences(compile_program(cut_short, "tanks.st"), "tanks"), f"line {tokens[at].line}"


def test_the_recorded_programs_use_the_whole_subset():
    tokens = [token for path in PROGRAMS.values() for token in spell_out(path.read_text(encoding="utf-8"))]
    used = {token.upper() for token in tokens} | {token.type for token in tokens}
    used |= {token[1:3].lower() for token in tokens if token.type == "ADDRESS"}
    conversions = {f"{source}_TO_{target}" for source, target in product(SCALARS, repeat=2)} - {"BOOL_TO_BOOL"}
    grammar = {terminal.name for terminal in _lark().terminals}
    operators = {symbol for symbol, _ in OPERATORS}
    assert {*functions.NAMES, *STANDARD_BLOCKS, *SCALARS, *AREAS, *conversions, *grammar, *operators} - used == set()
