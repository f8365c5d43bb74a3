"""What commands show as they work. It all goes to stderr, so that stdout holds only results."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, nullcontext
from functools import partial
from math import inf
from typing import Self

from rich.console import Console
from rich.live import Live
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn
from rich.text import Text

from ..core.schema import spoken_moment
from ..monitor import response
from ..monitor.alerts import Alert
from .director import Label
from .summary import label_words, target_of

console = Console(stderr=True, highlight=False, markup=False, emoji=False, soft_wrap=True)
_ALERT_STYLES = {
    "raised": ("ALARM", "bold red"),
    "updated": ("update", "yellow"),
    "cleared": ("cleared", "green"),
}
_LABEL_STYLES = {"operator": "cyan", "abort": "bold yellow"}
_WORDS_AT = 21  # the column, past the time and what happened
_LOGGED_STATUS_S = 120.0


# Ctrl-S, a stalled ssh session or a closed terminal must not hold up an abort, so one thread does all the printing.
_printer = ThreadPoolExecutor(1, "printer")


def notice(words: str) -> None:
    """Waits for it, and all before it, to be shown. Not for use while a drill runs."""
    wait([_printer.submit(console.print, words)])


def aside(words: str) -> None:
    _printer.submit(console.print, words)


def _drain() -> None:
    wait([_printer.submit(int)])


def _event(time_s: float, what: str, style: str, words: str) -> None:
    _printer.submit(console.print, Text.assemble(f"{spoken_moment(time_s):>10}  ", (f"{what:<9}", style), words))


def show_alert(alert: Alert) -> None:
    if alert.is_diagnosis:
        lines = (f"{target_of(alert.signal, alert.zone)}: diagnosed as {alert.diagnosis}.", *alert.rules)
        _event(alert.time_s, *_ALERT_STYLES[alert.state], f"\n{'':{_WORDS_AT}}".join(lines))
        return
    if alert.group == response.GROUP:
        _event(alert.time_s, "response", "bold blue", alert.message)
        return
    words = f"{'floor' if alert.group == 'floor' else target_of(alert.signal, alert.zone)}: {alert.message}"
    _event(
        alert.time_s,
        *_ALERT_STYLES[alert.state],
        words if alert.state == "cleared" else f"{words} ({alert.detector})",
    )


def show_label(label: Label) -> None:
    who, words = label_words(label)
    _event(label["time_s"], who, _LABEL_STYLES.get(who, "magenta"), words)


def show_timeline(labels: Sequence[Label], alerts: Sequence[Alert]) -> None:
    # A response's alert says the same as its label.
    events = [(label["time_s"], partial(show_label, label)) for label in labels if label["event"] != "response"]
    events += [(alert.time_s, partial(show_alert, alert)) for alert in alerts]
    for _, show in sorted(events, key=lambda event: event[0]):
        show()
    _drain()


class ProgressBar:
    """Shown while entered, and only on a terminal."""

    def __init__(self, total: float) -> None:
        columns = (BarColumn(), TaskProgressColumn(), TimeRemainingColumn())
        self._progress = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
        self._task = self._progress.add_task("", total=total)

    def update(self, done: float) -> None:
        self._progress.update(self._task, completed=done)

    def __enter__(self) -> Self:
        self._progress.start()
        return self

    def __exit__(self, *_: object) -> None:
        _drain()
        self._progress.stop()


@contextmanager
def status_line() -> Iterator[Callable[[float, str], None]]:
    """Shows the latest words about a wait: in place on a terminal, and now and then in a log."""
    shown_at = -inf

    def update(now: float, words: str) -> None:
        nonlocal shown_at
        if now - shown_at >= (1.0 if console.is_terminal else _LOGGED_STATUS_S):
            shown_at = now
            (line.update if console.is_terminal else console.print)(Text(words))

    with Live(console=console, transient=True) if console.is_terminal else nullcontext(Live()) as line:
        yield update
