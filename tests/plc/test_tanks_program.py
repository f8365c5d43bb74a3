"""The shipped control program, scan by scan."""

import pytest

from tanklab.core.signals import to_word
from tanklab.plc.image import ProcessImage


class Plc:
    def __init__(self, workspace):
        self.lab, self.image = workspace.lab, ProcessImage()
        self.variables = {variable.name: variable for variable in workspace.program.located}
        self.scan = workspace.program.start(self.image)
        self.silent = set()

    def run(self, scans=1, **values):
        for name, value in values.items():
            variable = self.variables[name]
            word = to_word(value, self.lab.signals[name].scale) if name in self.lab.signals else value
            getattr(self.image, variable.area)[variable.index] = word
        for _ in range(scans):
            for zone in {1, 2} - self.silent:
                self.image.iw[self.variables[f"zone{zone}_sequence"].index] += 1
            self.scan()
        return {name: int(self.variables[name].read(self.image)) for name in ("V1", "V2", "P", "H")}


OFF = {"V1": 0, "V2": 0, "P": 0, "H": 0}


@pytest.fixture
def plc(workspace):
    plc = Plc(workspace)
    assert plc.run(3) == OFF
    assert plc.run(L1=120, L2=150, T2=30, zone1_quality=7, zone2_quality=15) == {"V1": 1, "V2": 1, "P": 1, "H": 1000}
    return plc


def test_level_is_held_between_130_and_170(plc):
    levels = (169.9, 170, 130.1, 130, 150)
    assert [plc.run(L1=level)["V1"] for level in levels] == [1, 0, 0, 1, 1]


def test_demand_is_40_seconds_in_60(plc):
    assert sum(plc.run()["V2"] for _ in range(1200)) == 800


def test_the_heater_does_not_wind_up(plc):
    plc.run(20_000, T2=20)
    assert plc.run(T2=35)["H"] == 0


def test_pi_adds_30_percent_a_kelvin_and_as_much_again_in_300_seconds(plc):
    assert plc.run(T2=34.5)["H"] == 150
    assert plc.run(3000)["H"] == pytest.approx(300, abs=1)


def test_low_water_stops_pump_and_heater_until_it_is_well_back(plc):
    states = [plc.run(L2=level) for level in (70.1, 70, 79.9, 80)]
    assert [(state["P"], state["H"] > 0) for state in states] == [(1, True), (0, False), (0, False), (1, True)]


def test_set_points_are_clamped(plc):
    assert plc.run(L1_high=3000, L1=220)["V1"] == 0
    assert plc.run(L1_low=-100, L1=50)["V1"] == 1
    assert plc.run(T2_target=90, T2=40)["H"] == 0


@pytest.mark.parametrize("name", ["L1", "L2", "T2"])
@pytest.mark.parametrize("end", [0, 1])
def test_a_reading_outside_the_lab_files_range_is_held_for_2_seconds(plc, name, end):
    sensor = plc.lab.sensors[name]
    before = plc.run()
    assert plc.run(20, **{name: sensor.valid[end] + (2 * end - 1) * sensor.scale}) == before
    assert plc.run() == OFF
    assert plc.run(30, **{name: sensor.valid[end]})["V2"] == 1


@pytest.mark.parametrize("quality", [{"zone1_quality": 6}, {"zone2_quality": 14}, {"zone2_quality": 13}])
def test_bad_quality_leads_to_the_safe_state(plc, quality):
    assert plc.run(21, **quality) == OFF


@pytest.mark.parametrize("zone", [1, 2])
def test_a_stopped_counter_leads_to_the_safe_state_and_back(plc, zone):
    plc.silent = {zone}
    assert plc.run(10) != OFF
    assert plc.run() == OFF
    plc.silent = set()
    assert plc.run()["P"] == 1


def test_manual_values_override_the_control_until_it_is_automatic_again(plc):
    assert plc.run(V1_manual=0, V2_manual=0, H_manual=35) == {"V1": 0, "V2": 0, "P": 1, "H": 350}
    assert plc.run(V1_manual=1, L1=200, H_manual=30000) == {"V1": 1, "V2": 0, "P": 1, "H": 1000}
    assert plc.run(V1_manual=-1, V2_manual=-1, H_manual=-1, T2=36) == {"V1": 0, "V2": 1, "P": 1, "H": 0}


@pytest.mark.parametrize(
    ("cause", "cut"),
    [
        ({"L1": 220}, {"V1"}),
        ({"L1": 40}, {"V2"}),
        ({"L2": 70}, {"P", "H"}),
        ({"T2": 42}, {"H"}),
        ({"P_manual": 0}, {"P", "H"}),
        ({"zone1_quality": 0}, set(OFF)),
    ],
)
def test_the_interlocks_hold_in_manual(plc, cause, cut):
    assert all(plc.run(V1_manual=1, V2_manual=1, P_manual=1, H_manual=100).values())
    assert {name for name, value in plc.run(25, **cause).items() if not value} == cut
