"""The report's map of the floor."""

import io
from base64 import b64encode
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from ...core.floor import FLOOR_UNIT, REST_VOLTS, Floor
from ...core.schema import spoken_moment
from ...monitor.alerts import Alert
from .charts import BINS, Envelope


def floor_map(floor: Floor, alerts: Sequence[Alert], seen: Mapping[str, Envelope], duration_s: float) -> str:
    """As a data URL: each source that an alert gave, over the readings amid the finding that stood longest."""
    from ...monitor.locating.drawing import draw_map
    from ...monitor.locating.mining import Source

    told = [alert for alert in alerts if alert.group == "floor"]
    moments = pairwise([*(alert.time_s for alert in told), duration_s])
    spans = [span for alert, span in zip(told, moments, strict=True) if alert.sources]
    moment = sum(max(spans, key=lambda span: span[1] - span[0], default=(0.0, duration_s))) / 2
    # A short run leaves some slices of time empty.
    filled = np.flatnonzero(np.isfinite(seen[floor.names[0]].high))
    nearest = filled[abs(filled - moment / duration_s * BINS).argmin()]
    readings = np.array([seen[name].high[nearest] for name in floor.names], float)
    readings[readings < -1000 * REST_VOLTS * max(sensor.gain for sensor in floor.sensors)] = np.nan
    figure = draw_map(
        np.array([complex(*sensor.at) for sensor in floor.sensors]),
        readings,
        [Source(**source) for alert in told for source in alert.sources],
        f"{FLOOR_UNIT} at {spoken_moment(moment)}",
        times=("time of the alert, s", [alert.time_s for alert in told for _ in alert.sources]),
        landmarks={name: complex(*at) for name, at in {**floor.machines, **floor.places}.items()},
        length_unit="(m)",
    )
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=150)
    return f"data:image/png;base64,{b64encode(picture.getvalue()).decode()}"
