"""Runs the adapter against a scripted endpoint on loopback."""

import json
import re
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import pytest

from leakmeter_adapter.contract import Repair
from leakmeter_adapter.testing import Client

CONFIG = {"model": "small", "temperature": 0.5, "max_tokens": 99}


class Scripted(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append({"path": self.path, **request})
        status, body, wait = self.server.replies.pop(0)
        self.send_response(status)
        self.send_header("Retry-After", wait)
        self.end_headers()
        self.wfile.write(body.encode())


def says(content, reason="stop"):
    choice = {"message": {"content": content}, "finish_reason": reason}
    return 200, json.dumps({"choices": [choice]}), ""


@pytest.fixture(scope="module")
def ask():
    """Rewrite a text against these replies; gives the answer and the requests made."""
    with HTTPServer(("127.0.0.1", 0), Scripted) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        variables = {"LEAKMETER_ENDPOINT": f"http://127.0.0.1:{server.server_port}"}
        with Client(Path(__file__).resolve().parents[1] / "adapter.py", variables) as client:
            client.load(CONFIG, "rewrite")

            def exchange(*replies, text="Call Ida.", **fields):
                server.replies, server.requests = list(replies), []
                return client.answer(text, **fields)[0], server.requests

            yield exchange
        server.shutdown()


def test_the_record_goes_out_delimited_with_the_settings(ask):
    answer, [request] = ask(says("Call a friend.\n"))
    assert answer.text == "Call a friend."
    assert request.items() >= {"path": "/chat/completions", **CONFIG}.items()
    assert re.fullmatch(r"<(record-\w+)>\nCall Ida\.\n</\1>", request["messages"][1]["content"])


def test_repeated_tags_are_no_part_of_the_rewrite(ask):
    _, [request] = ask(says("x"))
    answer, _ = ask(says(request["messages"][1]["content"].replace("Ida", "<PERSON>")))
    assert answer.text == "Call <PERSON>."


def test_a_repair_carries_the_earlier_rewrite_and_what_leaked(ask):
    _, [request] = ask(says("x"), repair=Repair(previous="Call I.", leaked=["an initial"]))
    for part in ("Call Ida.", "Call I.", "- an initial"):
        assert f"\n{part}\n" in request["messages"][1]["content"]


def test_a_blank_record_costs_no_call(ask):
    answer, requests = ask(text="")
    assert (answer.WhichOneof("result"), requests) == ("text", [])


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (says("Call a", "length"), "cut off"),
        (says("Call a", "content_filter"), "content filter"),
        (says(" \n"), "empty"),
        (says(None), "empty"),
        ((200, "{", ""), "not a chat completion"),
        ((200, '{"choices": []}', ""), "not a chat completion"),
        ((401, "no key", ""), "401: no key"),
    ],
)
def test_a_bad_answer_is_an_error_at_once(ask, reply, cause):
    answer, requests = ask(reply)
    assert cause in answer.error.message
    assert len(requests) == 1


def test_a_busy_endpoint_is_asked_again_after_the_wait_it_names(ask):
    started = time.monotonic()
    answer, requests = ask((429, "", "2"), (503, "", "0"), says("Done."))
    assert (answer.text, len(requests)) == ("Done.", 3)
    assert time.monotonic() - started >= 2


def test_retries_are_bounded(ask):
    answer, requests = ask(*[(500, "", "0")] * 9)
    assert "500" in answer.error.message
    assert len(requests) == 5
