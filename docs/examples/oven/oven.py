"""tanklab drill cold-reading --lab lab.toml --plugin oven.py"""

from typing import ClassVar

from tanklab import api


@api.plant("oven")
class Oven(api.Plant):
    NOISE: ClassVar = {"T": 0.2, "W": 5.0}

    class Conditions(api.Table):
        room: float = 20.0

    def start(self, conditions, rig):
        self.room = conditions.room
        self.watts = 2000.0 * rig.uniform(0.9, 1.1)
        self.T, self.W = 150.0, 0.0

    def advance(self, seconds, actuators):
        self.W = self.watts * actuators["H"] / 100
        lost = 6.0 * (self.T - self.room)
        self.T += seconds * (self.W - lost) / 4000.0
