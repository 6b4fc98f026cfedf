"""The peer: Mosquitto with QoS 1 over mutual TLS, saving on every change, and a subscriber that stores."""

import getpass
import json
import shutil
import socket
import sqlite3
import subprocess
import tempfile
import time
from pathlib import Path

import paho.mqtt.client as mqtt
from fleet_rig import PROCESSES, answers, free_port, until

from gaspath.fleet.credentials import Credentials
from gaspath.fleet.radio import Radio

_TOPIC = "e/N652-1"
_CONFIG = """
user {user}
listener {port} 127.0.0.1
cafile {station}/authority.pem
certfile {station}/station.pem
keyfile {station}/station.pem
require_certificate true
allow_anonymous true
set_tcp_nodelay true
max_inflight_messages {window}
max_queued_messages 0
persistence true
persistence_location {folder}/
autosave_on_changes true
autosave_interval 1
log_dest none
"""


def _client(name, edge_folder, port, **options):
    client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2, name, clean_session=False, **options)
    client.tls_set_context(Credentials.load(edge_folder).context())
    client.max_inflight_messages = 0
    client.connect("127.0.0.1", port)
    client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return client


def _subscribe(edge_folder, port, path, stored, ready):
    """Commits whatever has come as one transaction, and only then acknowledges it."""
    db, client, waiting = sqlite3.connect(path), _client("store", edge_folder, port, manual_ack=True), []
    db.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE messages (body BLOB)"
    )
    client.on_message = lambda _, __, message: waiting.append(message)
    client.on_subscribe = lambda *_: ready.set()
    client.subscribe(_TOPIC, qos=1)
    for _ in range(10**7):
        count = len(waiting)
        client.loop(0 if waiting else 0.05)
        if waiting and len(waiting) == count:
            with db:
                db.executemany("INSERT INTO messages VALUES (?)", [(message.payload,) for message in waiting])
            for message in waiting:
                client.ack(message.mid, 1)
            stored.value += len(waiting)
            waiting.clear()


def through_mosquitto(rig, frame, batch, window, *, count_bytes=False):
    """Seconds until the subscriber has committed every row, and the bytes on the publisher's link.

    At most ``window`` messages are on their way, since the broker rewrites all that it holds at each save.
    """
    rows = [
        {name.partition(" [")[0]: value for name, value in row.items() if value is not None}
        for row in frame.to_dicts()
    ]
    parts = rows if batch == 1 else [rows[start : start + batch] for start in range(0, len(rows), batch)]
    folder, port = Path(tempfile.mkdtemp(dir=rig.folder)), free_port()
    settings = {"user": getpass.getuser(), "station": rig.station.folder, "folder": folder}
    (folder / "conf").write_text(_CONFIG.format(port=port, window=window, **settings))
    program = shutil.which("mosquitto") or "/usr/sbin/mosquitto"
    broker = subprocess.Popen([program, "-c", folder / "conf"], stderr=subprocess.DEVNULL)
    stored, ready, radio = PROCESSES.Value("q", 0, lock=False), PROCESSES.Event(), Radio(port)
    try:
        until(lambda: answers(port))
        subscriber = rig.start(_subscribe, rig.edge_folder, port, folder / "store.sqlite", stored, ready)
        until(ready.is_set)
        with radio.running() as counted:
            start, client = (
                time.perf_counter(),
                _client("engine", rig.edge_folder, counted if count_bytes else port),
            )
            client.loop_start()
            for number, part in enumerate(parts):
                while number - stored.value >= window and time.perf_counter() - start < 300:
                    time.sleep(0.0005)
                client.publish(_TOPIC, json.dumps(part, separators=(",", ":")), qos=1)
            until(lambda: stored.value == len(parts))
            seconds = time.perf_counter() - start
            client.disconnect()
            client.loop_stop()
        subscriber.kill()
    finally:
        broker.kill()
        broker.wait()
    return seconds, radio.carried
