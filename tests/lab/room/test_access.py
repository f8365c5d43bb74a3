"""Who may see and do what."""

import json
from itertools import islice

import pytest
from peers import wait_until
from websockets.exceptions import ConnectionClosed, InvalidStatus

from tanklab.lab.room.web import application

SECRET_STORY = "a story that only the instructor knows"


@pytest.fixture
def room(room):
    room.session.site.speed = 5
    return room


def routes(room):
    paths = application(room.room, room.tokens, "127.0.0.1")._app.openapi()["paths"]
    return [(method, path.replace("{name}", "x")) for path, methods in paths.items() for method in methods]


def test_every_route_needs_a_token_and_the_instructors_need_theirs(room):
    open_to_operators = set()
    for method, path in routes(room):
        assert room.stranger.request(method, path, json={}).status_code == 401, path
        assert room.stranger.request(method, path, json={}, headers={"Authorization": "Bearer x"}).status_code == 401
        if room.operator.request(method, path, json={}).status_code != 403:
            open_to_operators.add(path.removeprefix("/api/"))
    assert open_to_operators == {"acknowledge", "shelve", "call", "setpoint", "rearm"}
    assert room.stranger.get("/").status_code == 200


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "rebound.example"}, 400),
        ({"Host": "127.0.0.1.rebound.example"}, 400),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_other_hosts_and_origins_are_refused_even_with_a_token(room, headers, status):
    assert room.instructor.get("/", headers=headers).status_code == status
    assert (
        room.instructor.post("/api/instructor/start", json={"name": "overflow"}, headers=headers).status_code == status
    )
    assert room.session.play is None


def test_the_feed_refuses_another_origin_and_a_wrong_token(room):
    with pytest.raises(InvalidStatus), room.feed(room.tokens.instructor, origin="http://other.example"):
        pass
    with room.feed("é" + room.tokens.operator) as messages, pytest.raises(ConnectionClosed, match="4401"):
        next(messages)


def test_the_operator_is_told_nothing_of_the_truth_or_the_drill(room):
    def heard(token):
        with room.feed(token) as messages:
            return list(islice(messages, 3))

    room.order("instructor/compose", story=SECRET_STORY, duration="1h", attack=[{"kind": "min", "signal": "L1"}])
    wait_until(lambda: room.value("L1") == -10)
    room.wait(2)  # for a point of the trend
    operator, instructor = heard(room.tokens.operator), heard(room.tokens.instructor)
    assert {topic for message in operator for topic in message} <= {
        *("setting", "picture", "points", "status", "alarms", "statistics", "floor")
    }
    assert not any(word in json.dumps(operator) for word in (SECRET_STORY, "composed", '"min"', "seed"))
    assert operator[1]["picture"]["values"]["L1"] == operator[1]["points"][-1][1] == -10
    assert instructor[1]["truth"]["L1"] > 100
    assert instructor[1]["drill"]["running"]["story"] == SECRET_STORY


def test_a_full_class_does_not_shut_the_instructor_out(room, monkeypatch):
    monkeypatch.setattr("tanklab.lab.room.feed.MOST_BROWSERS", 0)
    with room.feed(room.tokens.operator) as messages, pytest.raises(ConnectionClosed, match="1013"):
        next(messages)
    with room.feed(room.tokens.instructor) as messages:
        assert next(messages)["setting"]["role"] == "instructor"


def test_the_instructor_can_lock_the_controls(room):
    change = {"signal": "demand", "value": 10, "who": "x"}
    room.order("instructor/lock", locked=True)
    assert "locked" in room.operator.post("/api/setpoint", json=change).json()["error"]
    assert room.value("demand") == 40
    room.order("setpoint", **change)
    wait_until(lambda: room.value("demand") == 10)


def test_bad_requests_get_one_line_and_change_nothing(room, tmp_path):
    (tmp_path / "run.json").write_text('{"format": 1}')
    for path, body, words in [
        ("setpoint", {"signal": "L9", "value": 1, "who": "x"}, "unknown set point"),
        ("setpoint", {"signal": "T2_target", "value": 90, "who": "x"}, "from 20 to 40"),
        ("setpoint", {"signal": "V1_manual", "value": 0.5, "who": "x"}, "V1 cannot be 0.5"),
        ("setpoint", {"signal": "demand", "value": "nan", "who": "x"}, "finite"),
        ("setpoint", {"signal": "demand", "value": 1, "who": "x" * 70_000}, "64,000 bytes"),
        ("shelve", {"alarm": "x", "news": "x", "seconds": 1e9, "who": "x"}, "8 h at most"),
        ("call", {"seat": "12345678", "who": "x", "call": "attack"}, "no blind drill"),
        ("instructor/start", {"name": "../lab.toml"}, "no drill of that name"),
        ("instructor/compose", {"duration": 9, "attack": [{"kind": "bias", "signal": "L1"}]}, "bias needs a value"),
        ("instructor/speed", {"times": 0}, "choose a speed"),
    ]:
        assert words in room.instructor.post(f"/api/{path}", json=body).json()["error"]
    assert room.instructor.post("/api/instructor/compose", content=b"[" * 50_000).status_code == 400
    assert "no run of that name" in room.instructor.get("/api/instructor/runs/%2E%2E/report").json()["error"]
    assert room.session.play is None
    assert room.session.alarms.listing()["journal"] == []
