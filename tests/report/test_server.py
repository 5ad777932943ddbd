import signal
import subprocess
import sys
import threading
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from pipeline.core.errors import InputError
from pipeline.report.server import PageRequest, Response, Server, redirect

OWN = {"Host": "localhost:9", "Origin": "http://localhost:9"}


@pytest.fixture
def send():
    with ExitStack() as stack:

        def send(url, method="GET", path="/?", **request):
            connection = stack.enter_context(closing(HTTPConnection(urlsplit(url).netloc)))
            connection.request(method, f"{path}&{urlsplit(url).query}", **request)
            return connection

        yield send


@pytest.mark.parametrize(
    ("method", "headers", "posts", "status"),
    [
        ("GET", {}, False, 200),
        ("HEAD", {}, False, 200),
        ("GET", {"Host": "localhost:9", "Cookie": "a=" + "x" * 20_000}, False, 200),
        ("GET", {"Host": "localhost.example"}, False, 403),
        ("POST", OWN, False, 405),
        ("PUT", OWN, True, 405),
        ("POST", {}, True, 403),
        ("POST", {"Origin": "http://other.example"}, True, 403),
        ("POST", OWN, True, 200),
        ("POST", OWN | {"Content-Length": "1000001"}, True, 413),
        ("POST", OWN | {"Transfer-Encoding": "chunked"}, True, 413),
    ],
)
def test_the_server_answers_only_its_own_pages(send, method, headers, posts, status):
    with Server(lambda request: Response("ok"), accept_posts=posts) as server:
        assert server.url.startswith("http://127.0.0.1:")
        reply = send(server.address, method, headers=headers).getresponse()
    assert reply.status == status
    assert reply.headers["Content-Security-Policy"].startswith("default-src 'none'")
    assert reply.headers["X-Content-Type-Options"] == "nosniff"


def test_only_whoever_has_the_printed_address_gets_in_and_a_cookie_keeps_them_in(send):
    with Server(lambda request: Response("ok"), accept_posts=True) as server, Server(print) as other:
        cookie = send(server.address).getresponse().headers["Set-Cookie"]
        assert "HttpOnly" in cookie
        assert send(server.url, headers={"Cookie": cookie.partition(";")[0]}).getresponse().status == 200
        refused = [
            send(server.url),
            send(server.url, "POST", headers=OWN),
            send(f"{server.url}/?token=%C3%A9"),
            send(f"{server.url}/?{urlsplit(other.address).query}"),
            send(server.url, headers={"Cookie": cookie.partition("=")[0] + "="}),
        ]
        assert [one.getresponse().status for one in refused] == [403] * 5


def test_a_form_of_the_largest_size_reaches_the_app(send):
    seen = []
    with Server(lambda request: seen.append(request) or redirect("/?item=2"), accept_posts=True) as server:
        body = "a=%C3%A9&b=" + "x" * 999_989
        reply = send(server.address, "POST", "/p?q=1+%2B&blank=", body=body, headers=OWN).getresponse()
    assert (reply.status, reply.headers["Location"]) == (303, "/?item=2")
    assert seen == [PageRequest("POST", "/p", {"q": "1 +"}, {"a": "é", "b": "x" * 999_989})]


@pytest.mark.parametrize(("error", "status"), [(InputError("secret"), 400), (KeyError("secret"), 500)])
def test_only_a_mistake_in_the_input_is_shown_in_the_page(send, error, status):
    def app(request):
        raise error

    with Server(app) as server:
        reply = send(server.address).getresponse()
        assert (reply.status, b"secret" in reply.read()) == (status, status == 400)


def test_pages_are_streamed_and_forty_blocked_ones_hold_up_no_other(send):
    go_on = threading.Event()

    def pieces():
        yield "first"
        go_on.wait()
        yield ""
        yield "last"

    with Server(lambda request: Response(pieces() if request.path == "/slow" else "quick")) as server:
        slow = [send(server.address, path="/slow?").getresponse() for _ in range(40)]
        assert {reply.read(5) for reply in slow} == {b"first"}
        assert send(server.address).getresponse().read() == b"quick"
        go_on.set()
        assert {reply.read() for reply in slow} == {b"last"}


def test_a_taken_port_is_refused_with_the_way_on():
    with Server(print) as server, pytest.raises(InputError, match="Choose another with --port"):
        Server(print, urlsplit(server.url).port)


BLOCKED = """
import contextlib, signal, threading
from pipeline.report.server import Server

def app(request):
    print("blocked", flush=True)
    threading.Event().wait()

signal.signal(signal.SIGINT, signal.default_int_handler)
with contextlib.suppress(KeyboardInterrupt), Server(app) as server:
    print(server.address, flush=True)
    threading.Event().wait()
"""


def test_ctrl_c_ends_it_in_silence_while_a_page_is_blocked(send):
    process = subprocess.Popen(
        [sys.executable, "-c", BLOCKED], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )
    try:
        send(process.stdout.readline().strip())
        assert process.stdout.readline() == "blocked\n"
        process.send_signal(signal.SIGINT)
        assert (*process.communicate(), process.returncode) == ("", "", 0)
    finally:
        process.kill()
