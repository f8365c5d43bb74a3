"""Locating, on scenes whose sources are known."""

import numpy as np
import pytest
from scenes import hits, precision_and_recall, scene

from tanklab.monitor.locating.baselines import maximum_likelihood, trualarm
from tanklab.monitor.locating.layout import Layout
from tanklab.monitor.locating.mining import locate
from tanklab.monitor.locating.search import Settings

GRID = (np.arange(10) + 1j * np.arange(10)[:, None]).ravel()


def places(sources):
    return [complex(each.x, each.y) for each in sources]


def found(given):
    return places(locate(Layout(given.sensors), given.readings).sources)


def field(*sources, decay=1.0):
    return sum(energy / (1 + abs(GRID - place) ** 2 / decay**2) for place, energy in sources)


@pytest.mark.parametrize(
    ("faulty", "least", "change"),
    [(0.2, 0.9, {}), (0.4, 0.75, {}), (0.2, 0.9, {"layout": "random"}), (0.2, 0.9, {"sources": 5})],
)
def test_precision_and_recall(faulty, least, change):
    assert min(precision_and_recall(found, [scene(seed, faulty, **change) for seed in range(500, 515)])) >= least


def test_a_large_field_is_screened_without_losing_sources():
    assert min(precision_and_recall(found, [scene(500, 0.2, sources=50, side=100)])) >= 0.95


@pytest.mark.parametrize("decay", [0.6, 1.0, 2.2])
def test_place_energy_and_decay_come_out_of_clean_readings(decay):
    located = locate(Layout(GRID), 7 + field((2.3 + 6.6j, 110), (7.1 + 2.4j, 70), decay=decay))
    assert np.array(located.sources) == pytest.approx(np.array([[2.3, 6.6, 110, 1], [7.1, 2.4, 70, 1]]), rel=0.03)
    assert located.settings.decay == pytest.approx(decay, rel=0.03)


@pytest.mark.parametrize("faulty", [0, 0.2, 0.4])
def test_faults_alone_are_no_source(faulty):
    assert not [place for seed in range(500, 508) for place in found(scene(seed, faulty, sources=0))]


@pytest.mark.parametrize("level", [0.0, 5.0])
def test_a_flat_field_has_no_source(level):
    assert locate(Layout(GRID), np.full(100, level)).sources == []


@pytest.mark.parametrize(("length", "reading"), [(1e-3, 1e6), (250, 1e-9)])
def test_units_and_origin_change_nothing(length, reading):
    given, origin = scene(501, 0.2, layout="jittered"), 5e5 + 4e6j
    plain = locate(Layout(given.sensors), given.readings).sources
    other = locate(Layout(origin + given.sensors * length), given.readings * reading).sources
    assert len(plain) == 2
    assert (np.array(places(other)) - origin) / length == pytest.approx(places(plain), abs=1e-3)
    assert [each.energy / reading for each in other] == pytest.approx([each.energy for each in plain], rel=1e-3)


@pytest.mark.parametrize("stuck_at", [0, 100, 65535, -9999])
def test_sensors_stuck_at_one_value_lower_only_the_confidence(stuck_at):
    given = scene(502, 0)
    given.readings[::7] = stuck_at
    sources = locate(Layout(given.sensors), given.readings).sources
    assert hits(places(sources), given.sources) == len(sources) == 2
    assert all(0.7 < each.confidence < 0.95 for each in sources)


def test_a_known_source_stays_in_place_and_the_threshold_holds_for_the_rest():
    readings = field((2 + 2j, 30), (7.4 + 3j, 100), (4 + 7.5j, 40))
    located = locate(Layout(GRID), readings, Settings(decay=1, noise=1, threshold=50), known=[2 + 2j])
    assert (places(located.known), located.known[0].energy) == ([2 + 2j], pytest.approx(30, abs=3))
    assert places(located.sources) == pytest.approx([7.4 + 3j], abs=0.1)


@pytest.mark.parametrize(("faulty", "by_ml", "by_trualarm"), [(0, (1, 1), (1, 0.85)), (0.2, (0.4, 0.4), (0.88, 0.45))])
def test_the_baselines_score_as_an_independent_implementation_did(faulty, by_ml, by_trualarm):
    scenes = [scene(seed, faulty) for seed in range(50)]

    def scores(method, *more):
        return precision_and_recall(lambda s: places(method(Layout(s.sensors), s.readings, 1, 1, 20, *more)), scenes)

    assert scores(maximum_likelihood, 2) == pytest.approx(by_ml, abs=0.1)
    assert scores(trualarm) == pytest.approx(by_trualarm, abs=0.1)


def test_three_by_three_sensors_prove_one_source_and_invent_none():
    grid, random = (np.arange(3) + 1j * np.arange(3)[:, None]).ravel(), np.random.default_rng(7)
    for place in (1 + 1j, 0.4 + 1.3j, 2 + 0.7j, 0j):
        noise = random.normal(0, 1, 9)
        assert locate(Layout(grid), noise).sources == []
        sources = locate(Layout(grid), noise + 90 / (1 + abs(grid - place) ** 2)).sources
        assert places(sources) == pytest.approx([place], abs=0.25)
