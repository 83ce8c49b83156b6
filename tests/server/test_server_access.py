"""Who may call the proxy: which web pages, and with which key."""

import json

import pytest
from serving import wait_until
from test_server import CHAT, POSTS, STREAM, error_of, metric, proxy

from tooladapter import InvalidRequestError
from tooladapter._http.doors import DOORS
from tooladapter.server import create_app
from tooladapter.testing import Reply

EVERY_POST = [path for door in DOORS if door.kind != "image" for path in door.paths]
APP = "https://app.example"


def hello(request):
    return Reply("Hi", headers={"access-control-allow-origin": "*"})


def post_as_page(client, origin, path="/chat/completions", body=CHAT):
    headers = {"origin": origin, "content-type": "text/plain"}
    return client.post(path, content=json.dumps(body), headers=headers)


def preflight(client, origin):
    asked = {"access-control-request-method": "POST"}
    asked["access-control-request-headers"] = "authorization, x-stainless-os"
    return client.options("/chat/completions", headers={"origin": origin} | asked)


def test_another_sites_page_is_refused_on_every_route():
    foreign = [
        "https://other.example",
        "HTTP://OTHER.EXAMPLE",
        "null",
        "http://localhost.other.example",
        "http://127.0.0.1.other.example",
        "http://localhost@other.example",
        "http://notlocalhost",
        "http://192.168.1.5:3000",
        "http://0.0.0.0:3000",
        "http://",
        f"{APP}:8443",
        "http://app.example",
    ]
    with proxy(hello, allow_origins=[APP]) as (client, endpoint):
        for origin in foreign:
            assert error_of(post_as_page(client, origin)) == (403, "origin_not_allowed"), origin
        origin = {"origin": foreign[0]}
        responses = [post_as_page(client, foreign[0], path) for path in EVERY_POST]
        responses += [client.get("/models", headers=origin), preflight(client, foreign[0])]
        responses.append(client.get(client.base_url.join("/metrics"), headers=origin))
        wait_until(lambda: metric(client, "tooladapter_http_requests_total", status="403") > 12)
    assert {response.status_code for response in responses} == {403}
    assert not any("access-control-allow-origin" in response.headers for response in responses)
    assert endpoint.requests == []


def test_local_pages_and_installed_programs_are_served():
    local = ["http://localhost:3000", "https://127.0.0.2", "http://[::1]:80", "http://a.localhost"]
    with proxy(hello) as (client, _):
        for origin in [*local, "vscode-webview://abc", "chrome-extension://abc", "file://"]:
            response = post_as_page(client, origin)
            assert response.status_code == 200, origin
            assert "access-control-allow-origin" not in response.headers


def test_a_client_with_no_origin_is_served_whatever_its_host_and_content_type():
    with proxy(hello) as (client, _):
        for kind in ("text/plain", "application/x-www-form-urlencoded"):
            headers = {"host": "llm.internal.example", "content-type": kind}
            response = client.post("/chat/completions", content=json.dumps(CHAT), headers=headers)
            assert response.status_code == 200


def test_a_named_origin_gets_cors_on_answers_streams_and_errors():
    with proxy(hello, allow_origins=["HTTPS://App.Example:443/"], api_key="k") as (
        client,
        endpoint,
    ):
        responses = [preflight(client, APP), post_as_page(client, APP)]
        client.headers["authorization"] = "Bearer k"
        responses += [post_as_page(client, APP, body=body) for body in (CHAT, CHAT | STREAM, [])]
    assert [response.status_code for response in responses] == [200, 401, 200, 200, 400]
    assert {response.headers["access-control-allow-origin"] for response in responses} == {APP}
    assert "authorization" in responses[0].headers["access-control-allow-headers"]
    assert "origin" not in endpoint.headers[0]  # Ollama would refuse it.


@pytest.mark.parametrize("origins", [APP, ["app.example"], [f"{APP}/chat"], ["https://*.example"]])
def test_what_is_no_origin_is_named(origins):
    with pytest.raises(InvalidRequestError, match="allow_origins"):
        create_app("http://localhost/v1", allow_origins=origins)


def test_the_key_is_demanded_on_every_route_but_the_probes():
    with proxy(hello, api_key="proxy-key\n") as (client, endpoint):
        root = client.base_url.join
        for sent in ({}, {"authorization": "Bearer proxy-ke"}, {"x-other": "proxy-key"}):
            responses = [client.post(path, json=CHAT, headers=sent) for path in EVERY_POST]
            paths = ("/v1/models", "/v1/models/health", "/metrics", "/other")
            responses += [client.get(root(path), headers=sent) for path in paths]
            assert {response.status_code for response in responses} == {401}
        assert error_of(responses[0]) == (401, "invalid_api_key")
        assert [client.get(root(path)).status_code for path in ("/health", "/ready")] == [200, 200]
    assert endpoint.requests == []


@pytest.mark.parametrize("name", ["authorization", "x-api-key", "api-key"])
def test_the_proxys_key_opens_it_and_goes_no_further(name):
    value = "bearer proxy-key" if name == "authorization" else "proxy-key"
    with proxy(hello, api_key="proxy-key") as (client, endpoint):
        for path, body in POSTS:
            assert client.post(path, json=body, headers={name: value}).status_code == 200
    assert "proxy-key" not in str(endpoint.headers)
