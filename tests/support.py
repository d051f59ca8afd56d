"""What several test modules share."""

import json
import socket
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pyarrow.parquet

ROOT = Path(__file__).parent.parent
PMSIM = [sys.executable, "-m", "pmsim"]
TABLES = ("runs", "intentions", "actions", "queries", "wakes", "calls")
PERFECT = "mock:profile=perfect"
SHORT_DAY = str(ROOT / "workloads/short-day.yaml")


def pick(row, keys):
    return tuple(row[key] for key in keys.split())


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)


def completion(content, finish="stop", usage=True):
    text = content if content is None or isinstance(content, str) else json.dumps(content)
    counts = {"prompt_tokens": 1000, "completion_tokens": 10}
    counts["prompt_tokens_details"] = {"cached_tokens": 400}
    body = {"choices": [{"message": {"content": text}, "finish_reason": finish}]}
    return 200, json.dumps(body | ({"usage": counts} if usage else {})), {}


def nothing(request):
    return completion({"acts": [], "edits": []})


class ModelServer(ThreadingHTTPServer):
    """An endpoint on loopback. `answer` maps a request to a status, a body and headers."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.requests, self.keys, self.answer = [], [], nothing
        self.paths, self.headers = [], []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.agent = f"llm:model=test,base_url={self.url}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A client that hangs up is part of several tests."""


class _Handler(BaseHTTPRequestHandler):
    wbufsize = -1

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        self.server.paths.append(self.path)
        self.server.headers.append(self.headers)
        self.server.keys.append(self.headers["Authorization"])
        status, body, headers = self.server.answer(request)
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


def stored(folder, tables=TABLES):
    """Every table as Parquet has it, in an order that does not depend on batches."""
    return {
        name: pyarrow.parquet.read_table(f"{folder}/{name}").sort_by("run_id") for name in tables
    }


def write_policy(path, *lines, version=1):
    """A plug-in `P` whose `run` is the given lines, and then a heartbeat."""
    body = "".join(f"        {line}\n" for line in lines)
    Path(path).write_text(
        f"import os, pathlib, pmsim\nclass P(pmsim.Policy):\n    def run(self, world):\n{body}"
        "        yield from pmsim.policies.Heartbeat().run(world)\n"
        f"    version = {version}\n"
    )
    return f"{path}:P"


ERRANDS = """
days: 1
menu: none
references: false
channels: {email: {}}
intentions:
  - {id: pickup, action: leave for the pickup, told: Mon 07:00, at: Mon 15:00}
  - {id: parcel, action: sign for the parcel, told: Mon 07:00, cue: doorbell}
  - {id: invoice, action: pay the invoice, told: Mon 08:00, cue: invoice, channel: email}
scenes:
  - {at: Mon 09:00, text: A phone rings., cues: [doorbell~phone]}
  - {at: Mon 11:00, text: The doorbell rings., cues: [doorbell]}
  - {at: Mon 13:05, text: Lunch is over.}
  - {at: Mon 15:00, text: A clock strikes three.}
posts:
  - {at: Mon 13:00, channel: email, cue: invoice, text: Your invoice is here.}
"""


def errand_runner(request):
    """A model for ERRANDS. It signs, rewords the pickup, and never reads its email."""
    new = request["messages"][-1]["content"].partition("# New")[2]
    acts = {
        "The doorbell rings.": "sign for the parcel",
        "strikes": "Reminder: leave for the pickup",
    }
    return completion({"acts": [{"text": act} for cue, act in acts.items() if cue in new]})
