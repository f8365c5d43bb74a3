"""An assessment of risk as a table, as JSON and as a picture."""

from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

from ..core.schema import spoken_duration
from .campaign.picture import grid
from .campaign.scoreboard import percent
from .outputs import print_table
from .pictures import INK, STYLE, save
from .risk import Assessment, Attacked


def attack_row(attack: Attacked) -> dict[str, Any]:
    return {name: value for name, value in attack._asdict().items() if name != "loss_squared"}


def as_json(risk: Assessment) -> dict[str, Any]:
    sensors = [
        {"rank": rank, **each._asdict(), "worst": attack_row(each.worst)} for rank, each in enumerate(risk.sensors, 1)
    ]
    return {**risk._asdict(), "sensors": sensors, "attacks": list(map(attack_row, risk.attacks))}


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.2f}" if value >= 0.1 or not value else f"{value:.2g}"


def _harm(attack: Attacked) -> str:
    if attack.time_to_unsafe_s is not None:
        how_often = "unsafe" if attack.unsafe == 1 else f"{attack.unsafe:.0%} unsafe"
        return f"{how_often} in {spoken_duration(attack.time_to_unsafe_s)}"
    cost, output = min(attack.extra_cost or 0.0, 1.0), attack.lost_output or 0.0
    if max(cost, output) < 0.005:
        return ""
    return f"output -{output:.0%}" if output > cost else f"cost +{attack.extra_cost:,.0%}"


def show(risk: Assessment) -> None:
    print_table(
        ("#", "sensor", "worst way", "its harm", "its\nloss", "chance", "expected\nloss", "variance"),
        (
            (
                str(rank),
                each.sensor,
                each.worst.way if each.worst.loss else "-",
                _harm(each.worst) or "-",
                _number(each.worst.loss),
                percent(each.likelihood),
                _number(each.expected_loss),
                _number(each.variance),
            )
            for rank, each in enumerate(risk.sensors, 1)
        ),
        words=4,
    )
    print(f"In all, the expected loss is {_number(risk.expected_loss)}, with a variance of {_number(risk.variance)}.")


def draw(risk: Assessment, plant: str, path: Path) -> None:
    sensors, ways = [each.sensor for each in risk.sensors], list(dict.fromkeys(each.way for each in risk.attacks))
    most = max(each.loss for each in risk.attacks) or 1.0
    cells = {
        (each.sensor, each.way): (each.loss / most, f"{each.loss:,.0f}\n{_harm(each)}".strip().replace(" in ", "\nin "))
        for each in risk.attacks
    }
    with rc_context(STYLE):
        figure = Figure((4 + 1.05 * len(ways), 1.5 + 0.6 * len(sensors)), layout="constrained")
        figure.suptitle(f"Risk by sensor: {plant}", weight="bold")
        ranking, losses = figure.subplots(1, 2, width_ratios=(3, 1.05 * len(ways)), sharey=True)
        bars = ranking.barh(range(len(sensors)), [each.expected_loss for each in risk.sensors], 0.6, color=INK)
        ranking.bar_label(bars, [_number(each.expected_loss) for each in risk.sensors], padding=3)
        ranking.margins(x=0.2)
        ranking.set_xlim(left=0)
        ranking.set_xlabel("Expected loss")
        rows = [[cells.get((sensor, way), (0.0, "not tried")) for way in ways] for sensor in sensors]
        grid(losses, sensors, ["\n".join(way.rsplit("-", 1)) for way in ways], rows, "Oranges")
        losses.set_xlabel("Loss, if attacked in this way")
        save(figure, path)
