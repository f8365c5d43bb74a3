"""Hands stealthy attacks the monitor that they are to hide from."""

from ..attacker.drill import Attack
from ..attacker.stealth import Shadow, Shadows
from ..core.description import Lab
from ..monitor.catalogue import STANDARD_NAME
from ..monitor.foresight import Foresight
from ..monitor.model import Model

# The attacker cannot tell which samples the monitor will miss, and by the wall clock more go missing.
VIRTUAL_MARGIN, LIVE_MARGIN = 0.1, 0.25


def shadows_of(lab: Lab, model: Model | None, live: bool) -> Shadows | None:
    if model is None:
        return None

    def shadow(attack: Attack, name: str) -> Shadow:
        margin = (LIVE_MARGIN if live else VIRTUAL_MARGIN) if attack.margin is None else attack.margin
        try:
            return Foresight(lab, model, name, attack.against or [STANDARD_NAME], margin)
        except KeyError as missing:
            raise ValueError(f"the model lacks {missing}; fit it again for this lab") from missing

    return shadow
