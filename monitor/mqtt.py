"""Alerts over MQTT: each at least once and in order, through any outage of the broker."""

import json
import logging
import os
import secrets
import socket
import ssl
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from queue import Empty, SimpleQueue
from typing import Self, get_args

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode
from paho.mqtt.reasoncodes import ReasonCode

from ..core.description import Mqtt
from ..core.errors import LabError
from ..core.schema import Endpoint
from .alerts import ALERT_FORMAT, Alert
from .detector import Group
from .outbox import Outbox

PASSWORD_VARIABLE = "TANKLAB_MQTT_PASSWORD"
_KEEPALIVE_S = 5
_CONNECT_S = 5.0
_RECONNECT_S = 0.25
_HEAD_START_S = 2.0  # common subscribers try to reconnect once a second
_DISK_RETRY_S = 5.0
_FAREWELL_S = 2.0
_AT_LEAST_ONCE = 1


def _send_without_delay(_client: Client, _data: object, connection: object) -> None:
    if isinstance(connection, socket.socket):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def _new_client(settings: Mqtt) -> Client:
    # With the same id a reconnection replaces the old connection, whose will could otherwise come later.
    client = Client(CallbackAPIVersion.VERSION2, f"tanklab{secrets.token_hex(8)}")
    # Otherwise an exception in a callback ends paho's thread while it still claims to be connected.
    client.suppress_exceptions = True
    client.connect_timeout = _CONNECT_S
    client.reconnect_delay_set(_RECONNECT_S, _RECONNECT_S)  # type: ignore[arg-type]
    client.on_socket_open = _send_without_delay
    if settings.username:
        password = settings.password.get_secret_value() if settings.password else os.environ.get(PASSWORD_VARIABLE)
        client.username_pw_set(settings.username, password)
    if settings.tls:
        try:
            client.tls_set_context(ssl.create_default_context(cafile=settings.ca_file))
        except OSError as error:
            raise LabError(f"{settings.ca_file}: no certificate can be read from it; check mqtt.ca_file") from error
    return client


def _open(client: Client, broker: Endpoint, tls: bool) -> None:
    try:
        client.connect(*broker, keepalive=_KEEPALIVE_S)
    except ssl.SSLCertVerificationError as error:
        raise LabError(
            f"the broker at {broker} is not trusted: {error.verify_message.rstrip('.')}; "
            "check mqtt.ca_file, and that mqtt.broker is the name in the certificate"
        ) from error
    except (OSError, ValueError) as error:
        if tls and isinstance(error, ssl.SSLError | ConnectionResetError | ConnectionAbortedError):
            raise LabError(f"the broker at {broker} does not speak TLS; check the port, or remove mqtt.tls") from error
        cause = getattr(error, "strerror", None) or error
        raise LabError(
            f"no MQTT broker answers at {broker}: {cause}; start it, or remove mqtt.broker to use the built-in one"
        ) from error


def _connect(client: Client, broker: Endpoint, tls: bool, on_connect: Callable[[], object]) -> None:
    """Connect, or say why not. From then on paho reconnects by itself, and `on_connect` runs each time."""
    answer: list[ReasonCode] = []

    def connected(_client: Client, _data: object, _flags: object, reason: ReasonCode, _properties: object) -> None:
        answer[:] = [reason]
        if not reason.is_failure:
            on_connect()

    client.on_connect = connected
    _open(client, broker, tls)
    if _granted(client, answer):
        return
    if answer:
        cure = f"check mqtt.username, and mqtt.password or {PASSWORD_VARIABLE}"
        raise LabError(f"the broker at {broker} refused us: {answer[0]}; {cure}")
    raise LabError(f"the broker at {broker} does not speak MQTT to us; check the port, and whether it needs mqtt.tls")


def _granted(client: Client, answer: list[ReasonCode]) -> bool:
    """Run the connection on this thread until a callback fills `answer`. Anything but a yes ends the connection."""
    deadline = time.monotonic() + _CONNECT_S
    while not answer and (left := deadline - time.monotonic()) > 0:
        if client.loop(left) != MQTTErrorCode.MQTT_ERR_SUCCESS:
            break
    if answer and not answer[0].is_failure:
        return True
    client.disconnect()
    return False


def _disconnect(client: Client) -> None:
    client.disconnect()
    # paho's thread erases the attribute through which `loop_stop` is about to join it.
    with suppress(AttributeError):
        client.loop_stop()


class Publisher:
    """`publish` never blocks: one worker thread owns the outbox, and does all the sending."""

    def __init__(
        self, settings: Mqtt, broker: Endpoint, outbox: Outbox, notice: Callable[[str], None] = lambda _: None
    ) -> None:
        self._notice = notice
        self._away = False
        self.outbox = outbox
        self._topic = settings.topic
        self._tls = settings.tls
        self._broker = broker
        self._jobs: SimpleQueue[Callable[[], object] | None] = SimpleQueue()
        self._worker = threading.Thread(target=self._work, name="mqtt", daemon=True)
        self._drained = threading.Event()
        self._started = False
        self._in_flight: int | None = None
        self._active: dict[str, str] = dict.fromkeys(get_args(Group), "")
        self._client = _new_client(settings)
        self._client.will_set(f"{self._topic}/status", self._status("lost"), _AT_LEAST_ONCE, retain=True)
        self._client.on_publish = lambda _client, _data, mid, *_: self._jobs.put(partial(self._acknowledged, mid))

    @property
    def connected(self) -> bool:
        return self._client.is_connected()

    def publish(self, alert: Alert) -> None:
        message = {**alert.as_json(), "time": datetime.now(UTC).isoformat(timespec="milliseconds")}
        # Encoded here, so that a faulty alert fails its sender and not the worker.
        self._jobs.put(partial(self._accept, message, json.dumps(message)))

    def __enter__(self) -> Self:
        _connect(self._client, self._broker, self._tls, self._connected)
        self._started = True
        self._client.on_disconnect = self._disconnected
        self._client.loop_start()
        self._worker.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._jobs.put(self._drained.clear)
        caught_up = threading.Event()
        self._jobs.put(caught_up.set)
        caught_up.wait()
        self._drained.wait(_FAREWELL_S)
        self._jobs.put(None)
        self._worker.join()
        # A clean disconnect sends no will.
        with suppress(RuntimeError):
            farewell = self._client.publish(f"{self._topic}/status", self._status("stopped"), _AT_LEAST_ONCE, True)
            farewell.wait_for_publish(_FAREWELL_S)
        self._client.on_disconnect = None
        _disconnect(self._client)

    def _disconnected(self, *_: object) -> None:
        if not self._away:
            self._away = True
            self._notice(f"The broker at {self._broker} has gone away. Alerts wait in the outbox until it is back.")

    def _connected(self) -> None:
        if self._away:
            self._away = False
            self._notice("The broker is back.")
        if self._started:
            # A restarted broker has forgotten its subscribers. While paho's thread sleeps, it sends nothing.
            time.sleep(_HEAD_START_S)
        self._jobs.put(self._announce)

    def _next_job(self) -> Callable[[], object] | None:
        try:
            return self._jobs.get(timeout=_DISK_RETRY_S if self.outbox.failure else None)
        except Empty:
            return self.outbox.save

    def _work(self) -> None:
        for job in iter(self._next_job, None):
            job()
            # One at a time keeps the order. paho itself sends this one again after a reconnection.
            if self._in_flight is None and self.outbox:
                payload = json.dumps(self.outbox.oldest)
                self._in_flight = self._client.publish(f"{self._topic}/alerts", payload, _AT_LEAST_ONCE).mid
            elif not self.outbox:
                self._drained.set()

    def _accept(self, message: Mapping[str, object], payload: str) -> None:
        self.outbox.add(message)
        group = str(message["group"])
        self._active[group] = "" if message["state"] == "cleared" else payload
        self._retain(f"alarms/{group}", self._active[group])

    def _acknowledged(self, mid: int) -> None:
        if mid == self._in_flight:
            self._in_flight = None
            self.outbox.acknowledge()

    def _announce(self) -> None:
        """The broker may have forgotten what we retained, or still hold what an earlier monitor did."""
        self._retain("status", self._status("watching"))
        for group, payload in self._active.items():
            self._retain(f"alarms/{group}", payload)

    def _retain(self, topic: str, payload: str) -> None:
        if self._client.is_connected():
            self._client.publish(f"{self._topic}/{topic}", payload, _AT_LEAST_ONCE, retain=True)

    def _status(self, state: str) -> str:
        return json.dumps({"format": ALERT_FORMAT, "state": state, "dropped_alerts": self.outbox.dropped})


class Subscriber:
    """Hands on each alert whose id starts with `prefix`, once."""

    def __init__(self, settings: Mqtt, broker: Endpoint, prefix: str, on_alert: Callable[[Alert], None]) -> None:
        self._topic = f"{settings.topic}/alerts"
        self._tls = settings.tls
        self._broker = broker
        self._prefix = prefix
        self._on_alert = on_alert
        self._latest = ""
        self._client = _new_client(settings)
        self._client.message_callback_add(self._topic, self._received)

    def _received(self, _client: Client, _data: object, message: MQTTMessage) -> None:
        # Anyone may publish here. What is no alert raises, and paho drops it.
        fields = json.loads(message.payload)
        alert = Alert.from_json(fields)
        if fields["format"] == ALERT_FORMAT and alert.id.startswith(self._prefix) and alert.id != self._latest:
            self._latest = alert.id
            try:
                self._on_alert(alert)
            except Exception:
                logging.getLogger(__name__).exception("alert %s could not be handled", alert.id)

    def __enter__(self) -> Self:
        answer: list[ReasonCode] = []
        self._client.on_subscribe = lambda _client, _data, _mid, reasons, _properties: answer.extend(reasons)
        _connect(self._client, self._broker, self._tls, partial(self._client.subscribe, self._topic, _AT_LEAST_ONCE))
        if not _granted(self._client, answer):
            raise LabError(f"the broker at {self._broker} does not let us read {self._topic}; check its access rules")
        self._client.on_subscribe = None
        self._client.loop_start()
        return self

    def __exit__(self, *_: object) -> None:
        _disconnect(self._client)
