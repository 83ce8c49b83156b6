"""The recipes whose packages are too large for `make test`. Run it with `make recipes`."""

from manual import run_page, weather_model

from tooladapter.testing import ScriptedEndpoint


def test_llama_index(capfd):
    with ScriptedEndpoint(weather_model) as endpoint:
        run_page("docs/recipes/llama-index.md", endpoint.base_url)
    assert capfd.readouterr().out == "It is sunny.\n"


def test_instructor_and_tooladapter_each_retry_their_own_fault(capfd):
    call = '<tool_call>{"name": "Forecast", "arguments": {"city": "Lisbon", "celsius": %s}}'
    script = ["It is warm.", call % '"warm"' + "</tool_call>", call % 21 + "</tool_call>"]
    with ScriptedEndpoint(script) as endpoint:
        run_page("docs/recipes/instructor.md", endpoint.base_url)
    assert capfd.readouterr().out == "city='Lisbon' celsius=21\n"
    assert len(endpoint.requests) == 3
