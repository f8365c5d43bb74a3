"""The monitor: rows of the PLC's view go in, alerts come out."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any, get_args

import numpy as np

from ..core.description import Lab
from ..core.errors import LabError
from ..core.files import MEGABYTE, read_text
from ..core.registers import Registers
from ..core.schema import errors_of
from ..core.view import Rows
from .alarms import AlarmDesk
from .alerts import DIAGNOSIS, Alert
from .catalogue import LAB_DETECTORS, STANDARD_NAME, chosen
from .checks import Setpoint, Storage
from .detector import Group, LabDetector, Scores
from .diagnosis.diagnoser import Diagnoser
from .diagnosis.knowledge import knowledge_for
from .evidence import Evidence, Floats, Sifter, Stopwatch
from .model import Model, Parameters, SensorModel
from .observer import Observer
from .response import Responder, ResponseWatch, Suspicion
from .sampled import Sampled
from .sequential import ResidualTest

LARGEST_MODEL = 200 * MEGABYTE
_MOST_TRACED = 60000.0  # in half precision
_TROUBLE_MARGIN_ROWS = 100
_MOST_TROUBLE = 0.2


class Examiner:
    """Turns rows into full evidence."""

    def __init__(self, lab: Lab, sensors: dict[str, SensorModel]) -> None:
        self._sifter, self._models = Sifter(lab), sensors
        self._observers = {name: Observer(lab, name, sensors[name]) for name in lab.sensors}

    def examine(self, rows: Rows) -> Evidence:
        evidence = self._sifter.sift(rows)
        evidence.models.update(self._models)
        for name, observer in self._observers.items():
            evidence.estimates[name] = observer.update(evidence)
        return evidence


def _undisturbed(lab: Lab, rows: Rows) -> Rows:
    """Without the stretches around a silent zone or a bad sensor, such as a dropped relay leaves."""
    evidence = Sifter(lab).sift(rows)
    lapses = [*evidence.silent_s.values(), *(Stopwatch().since(evidence.time, ok) for ok in evidence.valid.values())]
    troubled = np.max(lapses, axis=0) >= lab.timing.watchdog
    near = np.convolve(troubled, np.ones(2 * _TROUBLE_MARGIN_ROWS + 1))[_TROUBLE_MARGIN_ROWS:-_TROUBLE_MARGIN_ROWS] > 0
    if near.mean() > _MOST_TROUBLE:
        raise LabError(
            f"for {near.mean():.0%} of the recording, from {evidence.time[troubled.argmax()]:.0f} s on, a zone was "
            "silent or a sensor bad; put that right, and record again"
        )
    return rows[~near]


def fit_monitor(lab: Lab, normal: Rows) -> Model:
    """Learn the rig from a recording of normal running."""
    from .identification import identify

    normal = _undisturbed(lab, normal)
    sifted = Sifter(lab).sift(normal)
    sensors = {name: identify(lab, name, sifted) for name in lab.sensors}
    evidence = Examiner(lab, sensors).examine(normal)
    model = Model(
        scan_s=lab.timing.scan,
        false_alarms_every_s=lab.monitor.false_alarms_every,
        learned_from_s=float(np.ptp(normal["time_s"])),
        sensors=sensors,
        detectors={name: kind.learn(lab, evidence) for name, kind in LAB_DETECTORS.items()},
    )
    return with_chosen(lab, model, normal)


def unlearned(lab: Lab, model: Model) -> list[type[LabDetector]]:
    return [kind for kind in chosen(lab.monitor.detectors) if kind.name not in model.detectors]


def with_chosen(lab: Lab, model: Model, normal: Rows) -> Model:
    """`model`, and what the lab's chosen detectors learn from `normal` where it lacks them."""
    if not (kinds := unlearned(lab, model)):
        return model
    evidence = Examiner(lab, model.sensors).examine(_undisturbed(lab, normal))
    learned = {kind.name: as_stored(kind.name, kind.learn(lab, evidence)) for kind in kinds}
    return model.model_copy(update={"detectors": {**model.detectors, **learned}})


def as_stored(detector: str, learned: Parameters) -> Parameters:
    """Through JSON now, so that a detector behaves the same on a fresh model as on a stored one."""
    try:
        return dict(json.loads(json.dumps(learned, allow_nan=False, default=lambda array: array.tolist())))
    except (AttributeError, TypeError, ValueError) as error:
        cure = "return a dict of only text, finite numbers, arrays, lists and dicts"
        raise LabError(f"{detector}: what learn() gave cannot be stored; {cure}") from error


class Monitor:
    """Alarms are named by `prefix`, group and number. Detectors, or DIAGNOSIS, in `without` are left out."""

    def __init__(self, lab: Lab, model: Model, prefix: str = "", without: Collection[str] = ()) -> None:
        self._examiner = Examiner(lab, model.sensors)
        kinds = [kind for kind in chosen(lab.monitor.detectors) if kind.name not in without]
        self.detectors = [kind(lab, model.detectors[kind.name]) for kind in kinds]
        # Both are of the rows last processed.
        self.evidence: Evidence
        self.scores: dict[str, Scores] = {}  # by detector
        self._storage = next(each for each in self.detectors if isinstance(each, Storage))
        self._response = ResponseWatch(lab, prefix)
        self._lab, self._model = lab, model
        self._groups = []
        for group in get_args(Group):
            members = [each for each in self.detectors if each.group == group]
            if columns := [(detector, channel) for detector in members for channel in detector.channels]:
                self._groups.append((members, AlarmDesk(lab, model, group, columns, prefix)))
        traced = ["residual", *(each.name for each in self.detectors if isinstance(each, ResidualTest))]
        columns_traced = [f"{sensor}.{what}" for sensor in lab.sensors for what in traced]
        columns_traced += [each.name for each in self.detectors if isinstance(each, Sampled)]
        self._trace = np.dtype([("time_s", "<f8")] + [(name, "<f2") for name in columns_traced])
        # The rules know alarms as the standard detectors raise them, and would misread those of others.
        knowledge = DIAGNOSIS not in without and STANDARD_NAME in lab.monitor.detectors and knowledge_for(lab)
        self._diagnoser = Diagnoser(lab, model, knowledge) if knowledge else None
        self._floor = None
        if lab.floor:
            from .locating.watch import FloorWatch

            self._floor = FloorWatch(lab, lab.floor, prefix)

    def approve(self, setpoint: str, value: float) -> None:
        """The operator is about to change a set point. Process the rows so far first."""
        for detector in self.detectors:
            if isinstance(detector, Setpoint):
                detector.approved[setpoint] = value

    @property
    def suspicion(self) -> Suspicion | None:
        """Of the process alarm, while one stands."""
        return next((desk.suspicion for members, desk in self._groups if members[0].group == "process"), None)

    def responder(self, plc: Registers) -> Responder:
        return Responder(self._lab, self._model, self._response, plc)

    def floor_picture(self) -> dict[str, Any] | None:
        """The floor sensors' last readings and what was found in them, as plain data. None without any."""
        return self._floor.picture() if self._floor else None

    def report_storage(self, failure: str | None) -> None:
        self._storage.failure = failure

    def process(self, rows: Rows) -> tuple[list[Alert], Rows]:
        """The alerts that these rows give rise to, and per row the residuals and the tests' scores."""
        trace = np.zeros(len(rows), self._trace)
        if not len(rows):
            return [], trace
        evidence = self.evidence = self._examiner.examine(rows)
        trace["time_s"] = evidence.time
        for name, estimate in evidence.estimates.items():
            residual = np.full(len(rows), np.nan)
            residual[estimate.rows] = estimate.residual.clip(-_MOST_TRACED, _MOST_TRACED)
            trace[f"{name}.residual"] = residual
        alerts: list[Alert] = []
        for members, desk in self._groups:
            scores: list[Floats] = []
            for detector in members:
                own = self.scores[detector.name] = detector.score(evidence)
                scores.extend(own)
                if isinstance(detector, Sampled):
                    trace[detector.name] = np.max(own, axis=0, initial=0.0).clip(max=_MOST_TRACED)
                elif isinstance(detector, ResidualTest):
                    for channel, score in zip(detector.channels, own, strict=True):
                        trace[f"{channel.signal}.{detector.name}"] = score
            alerts += desk.update(evidence, np.array(scores))
        alerts.sort(key=lambda alert: alert.time_s)
        alerts = self._diagnoser.annotate(rows, alerts) if self._diagnoser else alerts
        alerts += self._floor.process(rows) if self._floor else ()
        return sorted([*alerts, *self._response.update(rows)], key=lambda alert: alert.time_s), trace


def load_model(path: Path, lab: Lab) -> Model:
    with errors_of(path):
        model = Model.model_validate_json(read_text(path, LARGEST_MODEL))
    learned = {name: (each.terms, each.integrates, len(each.coefficients)) for name, each in model.sensors.items()}
    described = {name: (s.rate or s.follows, bool(s.rate), len(s.terms)) for name, s in lab.sensors.items()}
    if learned != described or model.scan_s != lab.timing.scan:
        raise LabError(f"{path}: this model was fitted for other sensors or another scan period; fit it again")
    if model.false_alarms_every_s != lab.monitor.false_alarms_every:
        raise LabError(f"{path}: this model was calibrated for another monitor.false_alarms_every; fit it again")
    for kind in unlearned(lab, model):
        raise LabError(f"{path}: this model was fitted without {kind.name}; fit it again with that detector chosen")
    try:
        Monitor(lab, model, without=(DIAGNOSIS,))
    except KeyError as missing:
        raise LabError(f"{path}: this model lacks {missing}; fit it again") from missing
    return model
