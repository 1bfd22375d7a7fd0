"""The HTTPS client, through the Action: certificates, proxies, redirects and rate limits."""

import base64
import math
import select
import socket
import time

import pytest
from conftest import BINARY
from fake_github import FakeGitHub, Runner, local
from fake_github.routing import Reply
from fake_github.server import Listener
from shop import BUG, Shop


def warnings_of(shop, inputs=None, **options):
    run = shop.pull_run(shop.github.add_pull())
    return "\n".join(shop.step(run, BUG, inputs, **options).messages("warning"))


@pytest.fixture
def proxy(github):
    """Tunnels to the fake whatever host is asked for, given the right password."""
    heads = []

    def serve(peer, _):
        heads.append(peer.recv(4096).decode())
        if base64.b64encode(b"me:p@ss").decode() not in heads[-1]:
            peer.sendall(b"HTTP/1.1 407 Who are you\r\nContent-Length: 0\r\n\r\n")
            return
        with socket.create_connection(("127.0.0.1", github.api.port)) as server:
            peer.sendall(b"HTTP/1.1 200 Connected\r\n\r\n")
            while data := (ready := select.select([peer, server], [], [])[0][0]).recv(65536):
                (server if ready is peer else peer).sendall(data)

    listener = Listener(serve)
    listener.heads = heads
    yield listener
    listener.close()


@pytest.mark.parametrize(
    ("names", "days", "words"),
    [(["elsewhere.test"], 1, "mismatch"), (["127.0.0.1"], -1, "expired")],
)
def test_a_wrong_certificate_gets_no_request(shop, github, names, days, words):
    github.certify(*names, days=days)
    assert words in warnings_of(shop)
    assert github.requests == []


def test_an_unknown_authority_is_trusted_only_through_ca_file(shop, github):
    usual = {"SSL_CERT_FILE": None}
    assert "ca-file" in warnings_of(shop, env=usual)
    assert "Cannot read PEM certificates" in warnings_of(shop, {"ca-file": "junit.xml"})
    assert github.requests == []
    shop.runner.write({"company.pem": github.ca_file.read_text()})
    assert warnings_of(shop, {"ca-file": "company.pem"}, env=usual) == ""


def test_a_proxy_tunnels_and_the_name_is_still_checked(shop, github, proxy):
    def through(password):
        return {
            "GITHUB_API_URL": "https://github.test",
            "https_proxy": f"me:{password}@127.0.0.1:{proxy.port}",
        }

    github.upload_service = False
    assert "hostname mismatch" in warnings_of(shop, env=through("p%40ss"))
    github.certify("github.test", "127.0.0.1")
    refusal = warnings_of(shop, env=through("wrong-password"))
    assert "answered 407" in refusal and "wrong-password" not in refusal
    assert warnings_of(shop, env=through("p%40ss")) == ""
    assert len(github.comments) == 1
    assert all(head.startswith("CONNECT github.test:443 ") for head in proxy.heads)
    assert not any("Bearer" in head for head in proxy.heads)

    shop.add_past("P")
    assert "may not go" in warnings_of(shop, env=through("p%40ss"))
    assert all(request.origin == "api" for request in github.requests)


@pytest.mark.parametrize("secure", [True, False])
def test_an_enterprise_server_keeps_its_path(tmp_path, secure):
    with FakeGitHub(secure=secure, api_prefix="/api/v3") as github:
        github.quota, github.upload_service, github.max_page_size = None, False, 4
        shop = Shop(github, Runner(github, tmp_path, local(BINARY)))
        shop.add_past()
        step = shop.step(shop.pull_run(github.add_pull()), BUG)
        assert step.outputs["flaky-count"] == "1"
        assert "test_total" in shop.comment
        assert "history-file" in step.log


def test_a_token_with_a_line_break_is_never_sent(shop, github):
    assert "line break" in warnings_of(shop, {"token": "abc\r\nX-Extra: 1"})
    assert not any(request.origin == "api" for request in github.requests)


def test_a_wrong_token_is_named(shop):
    assert "wrong or expired" in warnings_of(shop, {"token": "abc"})


def test_a_renamed_repository_is_followed(shop, github):
    def moved(request):
        path = request.path.replace("/repos/octo/old", f"/repositories/{github.id}")
        return Reply(307 if request.is_write else 301, headers={"Location": path})

    github.fail(moved, match="/repos/octo/old", times=math.inf)
    assert warnings_of(shop, env={"GITHUB_REPOSITORY": "octo/old"}) == ""
    assert "test_total" in shop.comment


@pytest.mark.parametrize("header", ["Location", "Link"])
def test_the_api_cannot_lead_the_token_elsewhere(shop, github, header):
    target = f"{github.storage_url}/lure"
    replies = {"Location": (302, None, target), "Link": (200, [], f'<{target}>; rel="next"')}
    status, body, value = replies[header]
    github.fail(lambda _: Reply(status, body, {header: value}), match="GET .*/comments")
    assert github.storage_url in warnings_of(shop)
    assert "/lure" not in [request.path for request in github.requests]


def test_a_lapsed_link_is_asked_for_anew_and_its_signature_never_shown(shop, github):
    shop.add_past("P")
    github.fail(lambda _: github.advance(minutes=2), match="GET /artifacts/")
    assert shop.step(github.add_run("push", branch="feature")).report["runs"] == 2

    shop.add_past("P")
    github.fail("cut", match="GET /artifacts/", times=math.inf)
    step = shop.step(github.add_run("push", branch="feature"))
    assert "No complete answer" in step.log
    assert "signature" not in step.log + step.summary


def test_one_connection_serves_a_step(shop, github):
    assert warnings_of(shop) == ""
    assert {request.connection for request in github.requests} == {0}


def test_closed_connections_and_chunked_replies_are_no_trouble(shop, github):
    github.fail(
        lambda request: request.reply.headers.update(Connection="close"), after=True, times=3
    )
    chunked = Reply(200, b"1\r\n[\r\n1\r\n]\r\n0\r\n\r\n", {"Transfer-Encoding": "chunked"})
    github.fail(lambda _: chunked, match="GET .*/comments")
    assert warnings_of(shop) == ""
    assert len(github.comments) == 1


def test_an_oversized_reply_is_refused_unread(shop, github):
    github.fail(lambda _: Reply(200, b"[", {"Content-Length": 1 << 40}), match="GET .*/comments")
    assert "larger than the limit" in warnings_of(shop)


@pytest.mark.parametrize("status", [403, 429])
def test_retry_after_is_obeyed_within_max_wait(shop, github, status):
    arrivals = []

    def limited(wait):
        body = {"message": "You have exceeded a secondary rate limit."}
        return lambda _: Reply(status, body, {"Retry-After": wait})

    github.fail(lambda _: arrivals.append(time.monotonic()), times=2)
    github.fail(limited(1))
    assert warnings_of(shop, {"max-wait": 5}) == ""
    assert arrivals[1] - arrivals[0] >= 1

    github.fail(limited(600))
    assert "max-wait" in warnings_of(shop, {"max-wait": 5})
