"""What every detector must do. A new one is held to this as soon as it is in LAB_DETECTORS."""

import json

import numpy as np
import pytest

from tanklab.attacker.drill import Drill
from tanklab.lab.commissioning import record_seen
from tanklab.monitor.catalogue import LAB_DETECTORS
from tanklab.monitor.checks import Storage
from tanklab.monitor.monitor import Examiner, Monitor

DETECTORS = list(LAB_DETECTORS.values())
QUIET_S = 30
TROUBLE = [
    {"kind": "bias", "signal": "L1", "value": 20, "start": 30, "end": 36},
    {"kind": "freeze", "signal": "T1", "start": 32, "end": 40},
    {"kind": "zero", "signal": "T2", "start": 41, "end": 42},
    {"kind": "setpoint", "signal": "demand", "value": 10, "start": 43, "end": 46},
    {"kind": "drop", "zone": 2, "start": 47, "end": 50},
    {"kind": "delay", "value": 0.15, "start": 52, "end": 62},
]

each_detector = pytest.mark.parametrize("kind", DETECTORS, ids=lambda kind: kind.name)


@pytest.fixture(scope="module")
def rows(workspace):
    rows = record_seen(workspace, Drill(duration=70, attack=TROUBLE).aimed(workspace.lab, "test"), 3)
    rows["zone2_quality"][rows["time_s"] > 66] = 7
    return rows


@pytest.fixture(scope="module")
def cuttings(lab, model, rows):
    """The evidence whole, in uneven blocks, and row by row."""
    cuts = ([], [1, 2, 50, 333, 334], range(1, len(rows)))
    return [list(map(Examiner(lab, model.sensors).examine, np.split(rows, cut))) for cut in cuts]


def scores(lab, model, kind, blocks):
    detector = kind(lab, json.loads(json.dumps(model.detectors[kind.name])))
    return detector, np.concatenate([np.array(detector.score(block)) for block in blocks], axis=1)


@each_detector
def test_it_is_causal_and_blocks_change_nothing(lab, model, cuttings, kind):
    whole, uneven, row_by_row = (scores(lab, model, kind, blocks)[1] for blocks in cuttings)
    assert uneven == pytest.approx(whole, abs=1e-9)
    assert row_by_row == pytest.approx(whole, abs=1e-9)


@each_detector
def test_it_scores_each_channel_and_row_and_is_quiet_in_normal_running(lab, model, rows, cuttings, kind):
    detector, scored = scores(lab, model, kind, cuttings[0])
    assert scored.shape == (len(detector.channels), len(rows))
    assert ((scored >= 0) & np.isfinite(scored)).all()
    assert scored[:, rows["time_s"] < QUIET_S].max() < 1


@pytest.mark.parametrize("kind", [kind for kind in DETECTORS if kind is not Storage], ids=lambda kind: kind.name)
def test_it_finds_its_trouble_and_names_the_place(lab, model, cuttings, kind):
    detector, scored = scores(lab, model, kind, cuttings[0])
    row, column = np.argwhere(scored.T >= 1)[0]
    channel = detector.channels[column]
    assert (channel.signal or f"zone {channel.zone}") in detector.explain(channel, cuttings[0][0], row)


def test_the_whole_monitor_gives_the_same_alerts_row_by_row(lab, model, rows):
    whole, _ = Monitor(lab, model).process(rows)
    monitor = Monitor(lab, model)
    assert [alert for row in np.split(rows, len(rows)) for alert in monitor.process(row)[0]] == whole
    assert {alert.group for alert in whole} == {"process", "setpoint"}
