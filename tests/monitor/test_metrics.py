import numpy as np
import pytest

from tanklab.monitor.metrics import Labelled, always_alarm, auc, evaluate, spans


def rows(alarms, labels, step=1.0):
    alarm, attacked = (np.array([each == "x" for each in text]) for text in (alarms, labels))
    known = np.array([each != "?" for each in labels])
    return Labelled(np.arange(len(alarm)) * step, alarm * 1.0, alarm, spans(attacked), known)


def test_s_of_the_batadal_organisers_example():
    """168 hours, an attack of 40, found after 8, with 27 of its rows flagged and no false ones."""
    example = rows("." * 58 + "x" * 27 + "." * 83, "." * 50 + "x" * 40 + "." * 78, step=3600)
    metrics = evaluate([example])
    assert round(metrics.s, 3) == 0.819
    assert (metrics.found, metrics.mean_delay_s, metrics.false_rows) == (1, 8 * 3600, 0)
    assert always_alarm([example]).s == 0.75


def test_one_flagged_row_gets_no_credit_for_the_rest_of_the_attack():
    assert evaluate([rows("....x.....", ".xxxxxxxxx")]).f1 == pytest.approx(2 / 10)


def test_an_alarm_that_outlasts_an_attack_has_false_rows_but_is_no_false_episode():
    metrics = evaluate([rows("x.xxxx..xx....", "..xx.......xx.")])
    assert (metrics.false_episodes, metrics.false_rows, metrics.delays_s) == (2, 5, [0, None])


def test_recordings_are_pooled_but_no_episode_spans_two():
    metrics = evaluate([rows("..xx", "..xx"), rows("xx..", "....")])
    assert (metrics.rows, metrics.false_episodes, metrics.precision) == (8, 1, 0.5)


def test_unlabelled_rows_count_for_nothing():
    metrics = evaluate([rows("xx...x", "??...x")])
    assert (metrics.rows, metrics.false_episodes, metrics.f1) == (4, 0, 1)


def test_without_an_attack_there_is_no_f1():
    metrics = evaluate([rows(".x..", "....")])
    assert (metrics.f1, metrics.auc, metrics.s, metrics.false_rate) == (None, None, None, 0.25)


def test_auc_counts_every_pair_and_half_of_each_tie():
    attacked, normal = np.random.default_rng(1).integers(0, 6, (2, 40)) + np.array([[1.0], [0.0]])
    pairs = attacked[:, None] - normal
    assert auc(attacked, normal) == pytest.approx((pairs > 0).mean() + (pairs == 0).mean() / 2)
