"""The zone detectors: their arithmetic against peers, and whom they blame on the mock rig."""

import subprocess
import sys
from functools import cache

import numpy as np
import pytest

from tanklab.attacker.drill import Drill
from tanklab.lab.commissioning import manual_drill, record_seen
from tanklab.lab.scoring import Event, answer
from tanklab.monitor.blame import Finding, blame
from tanklab.monitor.catalogue import data_detector
from tanklab.monitor.detector import Channel
from tanklab.monitor.evidence import Sifter
from tanklab.monitor.fitted import DataModel
from tanklab.monitor.monitor import Monitor
from tanklab.monitor.sampled import one_row_a_scan, signals_of
from tanklab.monitor.zones.network import Network
from tanklab.monitor.zones.pca import Components

# The captured zone, and the actuator that the LSTM names. Zone 1 cannot tell P off from V1 shut.
CAPTURES = {
    "capture-pump-off": (2, None),
    "capture-pump-on": (2, "P"),
    "zone-capture": (2, None),
    "capture-drain-shut": (1, "V2"),
    "capture-drain-open": (1, "V2"),
    "capture-drain-and-heater": (1, "V2"),
}
each_detector = pytest.mark.parametrize("name", ["zone-pca", "zone-lstm"])


def sampled(lab, rows):
    return one_row_a_scan(lab, Sifter(lab).sift(rows))[1]


@pytest.fixture(scope="module")
def fitted(workspace, lab):
    normal = sampled(lab, record_seen(workspace, manual_drill(workspace), 1))

    @cache
    def fit(name):
        if name == "zone-lstm":
            pytest.importorskip("torch")
        return DataModel.fit(data_detector(name), signals_of(lab), normal, lab.timing.scan)

    return fit


@pytest.fixture(scope="module")
def played(workspace):
    @cache
    def play(title, **changes):
        """The attack's start, and the rows until two minutes later."""
        drill = workspace.drill(workspace.drills[title])
        start = drill.attack[0].start
        return start, record_seen(workspace, drill.model_copy(update={"duration": start + 120, **changes}), 2)

    return play


@pytest.fixture(scope="module")
def alerts(lab, model, fitted):
    def run(name, rows):
        both = model.model_copy(update={"detectors": model.detectors | {name: fitted(name).parameters}})
        return Monitor(lab.with_detectors([name]), both).process(rows)[0]

    return run


@each_detector
@pytest.mark.parametrize("title", CAPTURES)
def test_one_alert_names_the_captured_zone(alerts, workspace, played, name, title):
    (zone, actuator), (start, rows) = CAPTURES[title], played(title)
    (alert,) = alerts(name, rows)
    assert start < alert.time_s < start + 70
    assert (alert.zone, alert.detector) == (zone, name)
    events = [Event(each, start, start + 120) for each in workspace.drill(workspace.drills[title]).attack]
    assert all(answer(workspace.lab, each, events, [alert]) for each in events)
    if name == "zone-lstm":
        assert alert.signal == actuator
        assert all(words in alert.message for words in ("ambiguous", "P forced off", "V1 forced off")) == (not actuator)


@each_detector
def test_the_pump_may_stop_without_an_alarm(alerts, played, name):
    assert not alerts(name, played("capture-pump-on", attack=())[1])


@each_detector
def test_a_sensor_that_jumps_is_blamed_on_its_own_zone(alerts, workspace, lab, name):
    drill = Drill(duration=120, attack=[{"kind": "bias", "signal": "L1", "value": 25, "start": 80}])
    (alert,) = alerts(name, record_seen(workspace, drill.aimed(lab, "test"), 2))
    assert (alert.zone, alert.signal) == (1, None)
    assert "L1" in alert.message


def test_a_command_that_never_moved_is_not_ruled_out(lab, fitted, played):
    model, readings = fitted("zone-lstm"), sampled(lab, played("capture-pump-off")[1])
    low, high = model.parameters["ranges"]
    detector = model.model_copy(
        update={"parameters": model.parameters | {"ranges": [[*low[:-1], high[-1]], high]}}
    ).start()
    row, column = np.argwhere(detector.score(readings).T >= 1)[0]
    assert detector.channels[column] == Channel(None, 2)
    assert "V1 forced off, and P never moved" in detector.explain(detector.channels[column], readings, row)


def test_numpy_predicts_what_torch_does():
    torch = pytest.importorskip("torch")
    from tanklab.monitor.zones.training import Model

    torch.manual_seed(1)
    peer, drive, levels = Model(4, 3).double(), torch.randn(60, 2, 4).double() * 3, torch.randn(60, 2, 3).double()
    network = Network({name: each.tolist() for name, each in peer.state_dict().items()}, 4, 3)
    early, state = network.predict(drive.numpy()[:25], levels.numpy()[:25])
    late, _ = network.predict(drive.numpy()[25:], levels.numpy()[25:], state)
    assert np.vstack((early, late)) == pytest.approx(peer(drive, levels).detach().numpy(), abs=1e-12)


def test_the_lstm_scores_where_torch_cannot_be_imported(lab, fitted, played, tmp_path):
    readings = sampled(lab, played("capture-drain-shut")[1])
    (tmp_path / "model.json").write_text(fitted("zone-lstm").text())
    # Some scans go missing, and in a table each makes a gap.
    table = np.column_stack((readings.time, readings.matrix))
    np.savetxt(tmp_path / "rows.csv", table, "%.3f", ",", header=",".join(("time", *readings.names)), comments="")
    program = "import sys; sys.modules['torch'] = None; from tanklab.lab.cli import main; main()"
    arguments = ["detect", "rows.csv", "--model", "model.json", "--out", "alarms.csv"]
    subprocess.run([sys.executable, "-c", program, *arguments], cwd=tmp_path, check=True)
    assert (tmp_path / "alarms.csv").read_text().endswith(",1,V2\n")


def test_t2_and_q_are_those_of_scikit_learns_components():
    decomposition = pytest.importorskip("sklearn.decomposition")
    random = np.random.default_rng(0)
    normal = random.normal(size=(500, 2)) @ random.normal(size=(2, 5)) + random.normal(0, 0.02, (500, 5))
    normal -= normal.mean(axis=0)
    rows, peer = random.normal(size=(9, 5)), decomposition.PCA(2).fit(normal)
    t2, q = Components.of(normal).statistics(rows)
    assert t2 == pytest.approx((peer.transform(rows) ** 2 / peer.explained_variance_).sum(axis=1) * 500 / 499)
    assert q == pytest.approx(((rows - peer.inverse_transform(peer.transform(rows))) ** 2).sum(axis=1))


def test_a_finding_that_names_a_signal_outranks_one_that_names_a_zone(lab):
    findings = [
        Finding("zone-pca", "direct", Channel(None, 1), "zone 1"),
        Finding("cusum", "physics", Channel("L1", 1), "L1"),
    ]
    assert blame(lab, findings).words == "L1"
