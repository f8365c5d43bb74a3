"""Gathers what the report shows."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ...core.description import Lab
from ...core.registers import quality_of
from ...core.runs import Run
from ...core.schema import spoken_duration, spoken_moment
from ...core.view import Rows
from ..summary import headline, target_of
from ..verdict import Verdict, alerts_of, settings_of
from .charts import WIDTH, Chart, Envelope, chart, envelopes, round_ticks
from .floor import floor_map

REPORT_FILE = "report.html"
_RESIDUAL_SHOWN = 10.0
_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined, trim_blocks=True
)


def write_report(run: Run, verdict: Verdict) -> Path:
    path = run.folder / REPORT_FILE
    path.write_text(report_page(run, verdict), encoding="utf-8")
    return path


def report_page(run: Run, verdict: Verdict) -> str:
    lab, drill = settings_of(run)
    duration = max(verdict.simulated_s, lab.timing.scan)
    truth, monitor = envelopes(run.blocks("truth"), duration), envelopes(run.blocks("monitor"), duration)
    seen = envelopes((_blank_unread(lab, block) for block in run.blocks("seen")), duration)
    alerts = alerts_of(run)

    def span(start: float, end: float | None) -> tuple[float, float]:
        left = min(start, duration) / duration * WIDTH
        return round(left, 1), round(max(min(end or duration, duration) / duration * WIDTH - left, 2.0), 1)

    unit, unit_s = ("h", 3600) if duration > 4 * 3600 else ("min", 60) if duration > 300 else ("s", 1)
    named = [each.signal for each in verdict.attacks + verdict.faults] + [
        name for alert in alerts for name in alert.involved
    ]
    first = dict.fromkeys([*(name for name in named if name), *lab.sensors, *lab.quantities, *lab.signals])
    return _TEMPLATES.get_template("report.html.jinja").render(
        settings=run.settings,
        lab=lab,
        drill=drill,
        verdict=verdict,
        headline=headline(verdict),
        alerts=alerts,
        floor_map=floor_map(lab.floor, alerts, seen, duration) if lab.floor and seen else None,
        events={
            "Attacks": [(a, a.nature.techniques, of) for a, of in zip(drill.attack, verdict.attacks, strict=True)],
            "Faults": [(fault, (), of) for fault, of in zip(drill.fault, verdict.faults, strict=True)],
        },
        target_of=target_of,
        spoken=spoken_duration,
        moment=spoken_moment,
        width=WIDTH,
        attack_spans=sorted(
            {span(a.start_s, a.end_s) for a in verdict.attacks + verdict.faults if a.start_s is not None}
        ),
        alarm_spans=[span(alarm.raised_s, alarm.cleared_s) for alarm in verdict.alarms],
        response_spans={
            stage: [span(step.time_s, step.until_s) for step in verdict.response if step.stage == stage]
            for stage in ("estimate", "safe-state")
        },
        time_ticks=[
            (f"{tick:g} {unit}", round(tick * unit_s / duration * WIDTH, 1))
            for tick in round_ticks(0, duration / unit_s, 12)
        ],
        sections=[(name, _charts(lab, name, truth, seen, monitor)) for name in first],
    )


def _blank_unread(lab: Lab, seen: Rows) -> Rows:
    """A register whose quality bit is off holds no reading, and would only stretch the scale."""
    for zone in lab.zones:
        for bit, name in enumerate(lab.sensors_in(zone)):
            seen[name][seen[quality_of(zone)] >> bit & 1 == 0] = float("nan")
    return seen


def _charts(
    lab: Lab, name: str, truth: dict[str, Envelope], seen: dict[str, Envelope], monitor: dict[str, Envelope]
) -> list[Chart]:
    if name in lab.quantities:
        return [chart(lab.quantities[name].unit, 100, [("true", "true", truth.get(name))])]
    if name in lab.setpoints:
        return [chart(lab.setpoints[name].unit, 70, [("in the PLC", "seen", seen.get(name))])]
    if name in lab.actuators:
        actuator = lab.actuators[name]
        series = [("commanded", "seen", seen.get(name)), ("applied", "true", truth.get(name))]
        return [chart(actuator.unit or "on = 1", 70, series, at_least=(0, actuator.full))]
    sensor = lab.sensors[name]
    tests = [column.partition(".")[2] for column in monitor if column.startswith(f"{name}.")][1:]
    charts = [
        chart(
            sensor.unit,
            170,
            [("as the PLC saw it", "seen", seen.get(name)), ("true", "true", truth.get(name))],
            marks=[("unsafe", mark) for mark in sensor.safe],
        ),
        chart(
            f"reading less prediction, in deviations (cut off at ±{_RESIDUAL_SHOWN:g})",
            70,
            [("residual", "residual", monitor.get(f"{name}.residual"))],
            at_least=(-_RESIDUAL_SHOWN, _RESIDUAL_SHOWN),
            within=(-_RESIDUAL_SHOWN, _RESIDUAL_SHOWN),
        ),
        chart(
            "statistic ÷ threshold",
            80,
            [(test, f"test{number}", monitor[f"{name}.{test}"]) for number, test in enumerate(tests)],
            marks=[("threshold", 1.0)],
            at_least=(0, 2),
            within=(0, 2),
        ),
    ]
    return charts if monitor else charts[:1]
