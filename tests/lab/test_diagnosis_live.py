"""A diagnosis, all the way to a subscriber that runs none of our code."""

import json

from peers import Mosquitto, Watcher, needs, wait_until
from support import tanklab, with_free_ports

from tanklab.lab.workspace import copy_out


@needs("mosquitto")
def test_a_diagnosis_reaches_a_subscriber_and_the_retained_alarm(model, tmp_path):
    path = with_free_ports(copy_out(tmp_path)[0])
    (tmp_path / "my.toml").write_text('duration = 35\n[[attack]]\nkind = "bias"\nsignal = "L1"\nvalue = -30\nstart = 8')
    with Mosquitto(tmp_path) as broker, Watcher(broker.address) as watcher:
        text = path.read_text(encoding="utf-8").replace('# broker = "127.0.0.1:1883"', f'broker = "{broker.address}"')
        path.write_text(text, encoding="utf-8")
        done = tanklab("drill", "my.toml", "--speed", 100, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        wait_until(lambda: "stopped" in watcher.values("status", "state"))
    heard = [(each.topic.split("/")[1], json.loads(each.payload)) for each in watcher.messages if each.payload]
    diagnosed = {topic: alert for topic, alert in heard if alert.get("diagnosis")}
    assert set(diagnosed) == {"alerts", "alarms"}
    assert (diagnosed["alerts"]["diagnosis"], diagnosed["alerts"]["signal"]) == ("spoof", "L1")
    assert ", then spoof (" in diagnosed["alerts"]["rules"][0]
    assert diagnosed["alerts"]["time_s"] - watcher.values("alerts", "time_s")[0] < 30
