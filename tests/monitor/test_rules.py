"""The logical classifier, against a worked example and brute force."""

from itertools import combinations, product

import numpy as np
import pytest

from tanklab.monitor.rules.fitting import Examples, Settings, fit_rules
from tanklab.monitor.rules.grading import UNKNOWN, Feature, grade_all, informativeness, learn_feature
from tanklab.monitor.rules.logic import Sample
from tanklab.monitor.rules.selection import irredundant_tests

EVERY_SET = Settings(depth=None)


def bits(*rows):
    return {f"x{n + 1}": np.array([row[n].strip("?") for row in rows], object) for n in range(len(rows[0]))}


def worked(settings=EVERY_SET):
    return Examples(bits("110", "101", "000", "011"), np.array(list("AABB"), object), settings)


def spelled(classifier, rule):
    values = {feature: classifier.features[feature].categories[low] for feature, low, _ in rule.conditions}
    return classifier.labels[rule.label], "".join(values.get(feature, "-") for feature in range(3))


def test_the_worked_example():
    examples = worked()
    classifier = examples.learn(EVERY_SET)
    assert {spelled(classifier, rule) for rule in classifier.sets} == {
        *(("A", each) for each in ("1--", "-10", "-01")),
        *(("B", each) for each in ("0--", "-00", "-11")),
    }
    assert classifier.scores(grade_all(classifier.features, bits("111"))).ravel() == pytest.approx([1 / 3, 1 / 6])
    assert classifier.explain(bits("111")) == ("A", ["If x1 is 1, then A (2 of its 2 examples)."])
    assert list(irredundant_tests(examples.codes, examples.labels)) == [(0,), (1, 2)]


def test_an_unknown_value_matches_nothing_and_no_vote_is_a_refusal():
    classifier = worked().learn(EVERY_SET)
    assert classifier.classify(bits("?10", "?11", "?1?", "???", "777"))[0] == ["A", "B", "", "", ""]
    assert classifier.explain(bits("???")) == (None, ["No rule matches."])


def test_a_tie_is_a_refusal():
    classifier = Examples(bits("00", "11"), np.array(["A", "B"]), EVERY_SET).learn(EVERY_SET)
    assert classifier.classify(bits("00", "01", "11"))[0] == ["A", "", "B"]
    assert classifier.explain(bits("01")).reasons[0] == "The vote is tied."


def test_coverings_vote_against_their_class_or_veto_it():
    assert worked().learn(Settings(vote="coverings")).classify(bits("110", "000", "111"))[0] == ["A", "B", ""]
    rows, labels = bits("10", "10", "00", "01"), np.array(list("AABB"))
    answers = {
        vote: Examples(rows, labels, EVERY_SET).learn(Settings(vote=vote)).explain(bits("11"))
        for vote in ("sets", "cautious")
    }
    assert answers["sets"].label == "A"
    assert answers["cautious"] == (None, ["It is nearest to A.", "If x2 is 1, then not A (none of its 2 examples)."])


def random_sample(seed):
    random = np.random.default_rng(seed)
    sizes = random.integers(2, 4, 5)
    codes = random.integers(0, sizes[:, None], (5, 24))
    codes[random.random(codes.shape) < 0.1 * (seed % 2)] = UNKNOWN
    labels = np.arange(24) % 3
    features = [Feature(name=str(n), cuts=tuple(map(float, range(size - 1)))) for n, size in enumerate(sizes)]
    return Sample(features, codes, labels, 3), sizes, codes.T.tolist(), labels.tolist()


def matched(rows, labels, conditions):
    return [c for row, c in zip(rows, labels, strict=True) if all(lo <= row[f] <= hi for f, lo, hi in conditions)]


@pytest.mark.parametrize("seed", range(4))
def test_sets_and_coverings_are_those_that_brute_force_finds(seed):
    sample, sizes, rows, labels = random_sample(seed)
    hits = {
        pattern: matched(rows, labels, pattern)
        for length in range(1, 5)
        for subset in combinations(range(5), length)
        for pattern in product(*([(f, grade, grade) for grade in range(sizes[f])] for f in subset))
    }

    def irredundant(qualifies):
        good = {(pattern, label) for pattern, found in hits.items() for label in range(3) if qualifies(found, label)}
        return {
            (pattern, label, hits[pattern].count(label), len(hits[pattern]) - hits[pattern].count(label))
            for pattern, label in good
            if not any((part, label) in good for n in range(len(pattern)) for part in combinations(pattern, n))
        }

    assert set(sample.representative_sets()) == irredundant(lambda found, label: set(found) == {label})
    assert set(sample.representative_sets(purity=0.75)) == irredundant(
        lambda found, label: found and found.count(label) >= 0.75 * len(found)
    )
    assert set(sample.coverings()) == irredundant(lambda found, label: label not in found)


@pytest.mark.parametrize("seed", range(4))
def test_the_few_wide_rules_stay_pure_and_lose_no_row(seed):
    sample, _, rows, labels = random_sample(seed)
    every = sample.representative_sets()
    few = sample.fewest(every, 1.0, 1)
    assert len(few) < len(every) / 2
    assert all(matched(rows, labels, rule.conditions) == [rule.label] * rule.rows for rule in few)
    for row in rows:
        assert len({any(matched([row], [1], rule.conditions) for rule in rules) for rules in (every, few)}) == 1


@pytest.mark.parametrize("seed", range(4))
def test_tests_are_those_that_brute_force_finds(seed):
    codes, labels = np.random.default_rng(seed).integers(0, 3, (7, 12)), np.arange(12) % 3
    pairs = [(a, b) for a, b in combinations(range(12), 2) if labels[a] != labels[b]]
    subsets = [subset for size in range(1, 8) for subset in combinations(range(7), size)]
    tests = [each for each in subsets if all(any(codes[f, a] != codes[f, b] for f in each) for a, b in pairs)]
    assert tests
    assert list(irredundant_tests(codes, labels)) == [t for t in tests if not any(set(o) < set(t) for o in tests)]


def test_informativeness():
    labels = np.array([0, 0, 1, 1])
    # In the last, three quarters of the rows lie in a grade with an entropy of 0.9183 bits.
    for grades, expected in (([0, 0, 1, 1], 1), ([0, 1, 0, 1], 0), ([-1, 0, 1, -1], 0.5), ([0, 0, 0, 1], 0.3113)):
        assert informativeness(np.array(grades), labels) == pytest.approx(expected, abs=1e-4)


def test_control_tolerances_are_the_normal_class_s_5th_to_95th_percentiles():
    feature = learn_feature("x", np.r_[0:101, 500:600].astype(float), np.repeat([0, 1], [101, 100]), 8, normal=0)
    assert feature.grade(np.array([4, 5, 95, 96, np.nan])).tolist() == [0, 1, 1, 2, UNKNOWN]
    assert feature.words(1, 1) == "x is above 4.5 but at most 95.5"


@pytest.mark.parametrize("values", [(1e-300, 3e-300), (-1e308, 1.7e308), (1.0, np.nextafter(1, 2)), (0.0, 5e-324)])
def test_a_cut_parts_any_two_numbers(values):
    column = np.array(values)
    assert learn_feature("x", column, np.array([0, 1]), 4).grade(column).tolist() == [0, 1]


def test_features_that_tell_only_together_are_found_and_names_are_not_learned():
    values = np.random.default_rng(1).integers(0, 2, (6, 200))
    columns = {f"x{n}": each.astype(float) for n, each in enumerate(values)}
    columns["name"] = np.array([f"row {n}" for n in range(200)])
    fit = fit_rules(columns, (values[1] ^ values[3] ^ values[4]).astype(str))
    assert sorted(feature.name for feature in fit.classifier.features) == fit.smallest_test == ["x1", "x3", "x4"]
    assert [trial.right > 0.9 for trial in fit.curve[:3]] == [False, False, True]
    assert "name" not in fit.informativeness


def test_wrong_labels_do_not_become_rules():
    random = np.random.default_rng(2)
    values = random.random((3, 1500))
    truth = (values[0] > 0.3) & (values[2] < 0.6)
    noisy = truth ^ (random.random(1500) < 0.05)
    fit = fit_rules({str(n): each[:500] for n, each in enumerate(values)}, noisy[:500].astype(str))
    answers, _ = fit.classifier.classify({str(n): each[500:] for n, each in enumerate(values)})
    assert np.mean(answers == truth[500:].astype(str)) > 0.97
    assert len(fit.classifier.sets) < 10
