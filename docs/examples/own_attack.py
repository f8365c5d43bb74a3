"""tanklab drill own_attack.toml --plugin own_attack.py"""

from tanklab import api


@api.attack("ratchet", value="the most that the reading may rise, per second")
def ratchet(forgery, reading):
    """The reading may fall freely, but rises no faster than `value`."""
    then, last = forgery.memory.get("sent", (0.0, reading))
    forged = min(reading, last + forgery.value * (forgery.elapsed - then))
    forgery.memory["sent"] = forgery.elapsed, forged
    return forged
