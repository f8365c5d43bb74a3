import pytest

from tanklab.core.errors import LabError
from tanklab.lab.room.alarm_list import HISTORY, AlarmList
from tanklab.monitor.alerts import Alert


def alert(alarm, state, time_s, signal="L1", also=(), group="process", words="Words."):
    return Alert(f"{alarm}.{time_s}", alarm, group, state, time_s, signal, 1, "cusum", words, [signal, *also])


def shown(alarms, key):
    return [entry[key] for entry in alarms.listing()["alarms"]]


@pytest.fixture
def alarms():
    alarms = AlarmList()
    alarms.advance(10)
    alarms.hear(alert("a", "raised", 10))
    alarms.advance(14)
    return alarms


def test_an_acknowledged_alarm_calls_again_only_for_news(alarms):
    alarms.acknowledge("a", "a.10", "A")
    alarms.hear(alert("a", "updated", 15))
    assert shown(alarms, "acknowledged_by") == ["A"]
    alarms.hear(alert("a", "updated", 16, also=["T2"]))
    assert shown(alarms, "acknowledged_by") == [None]
    with pytest.raises(LabError, match="has just changed"):
        alarms.acknowledge("a", "a.10", "A")


def test_a_second_attack_on_the_same_signal_calls_again(alarms):
    alarms.acknowledge("a", "a.10", "A")
    alarms.hear(alert("a", "updated", 90, words="And now it reads otherwise."))
    assert shown(alarms, "acknowledged_by") == [None]
    with pytest.raises(LabError, match="has just changed"):
        alarms.shelve("a", "a.10", 60, "A")


def test_tidying_empties_the_shelf_and_files_what_has_cleared(alarms):
    alarms.shelve("a", "a.10", 60, "A")
    assert alarms.standing() == "L1 in zone 1"
    alarms.hear(alert("a", "cleared", 20))
    alarms.tidy()
    alarms.hear(alert("b", "raised", 30))
    assert (shown(alarms, "shelved_until_s"), shown(alarms, "filed")) == ([None, None], [False, True])


def test_a_shelf_covers_the_same_alarm_again_but_no_other_and_ends_on_time(alarms):
    alarms.shelve("a", "a.10", 60, "A")
    for message in (alert("a", "cleared", 20), alert("b", "raised", 30), alert("c", "raised", 31, "T2")):
        alarms.hear(message)
    assert shown(alarms, "shelved_until_s") == [None, 74, 74]
    alarms.advance(74)
    assert shown(alarms, "shelved_until_s") == [None] * 3


def test_a_second_attack_is_not_hidden_on_the_shelf(alarms):
    alarms.shelve("a", "a.10", 60, "A")
    alarms.hear(alert("a", "updated", 20, also=["T2"]))
    assert (shown(alarms, "shelved_until_s"), shown(alarms, "acknowledged_by")) == ([None], [None])


def test_statistics(alarms):
    alarms.acknowledge("a", "a.10", "A")
    alarms.advance(40)
    alarms.hear(alert("a", "cleared", 40))
    alarms.advance(100)
    assert alarms.statistics() == {"raised": 1, "alarmed_s": 30, "answer_s": 4}


def test_history_is_bounded_but_never_loses_a_standing_alarm(alarms):
    for number in range(2 * HISTORY):
        alarms.hear(alert(f"n{number}", "raised", 20, group="setpoint"))
        alarms.hear(alert(f"n{number}", "cleared", 20, group="setpoint"))
    assert (len(shown(alarms, "alarm")), shown(alarms, "alarm")[-1]) == (HISTORY, "a")
    assert alarms.statistics()["raised"] == 2 * HISTORY + 1
