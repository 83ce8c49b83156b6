"""The transformers example on a real model. `make transformers` installs what it needs."""

import runpy
from functools import partial
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "in_process" / "transformers_loop.py"


@pytest.fixture(scope="module")
def agent():
    return runpy.run_path(str(EXAMPLE))["Agent"]("HuggingFaceTB/SmolLM2-135M-Instruct")


def test_the_model_calls_the_tool_and_answers_from_its_result(agent):
    _, calling, result, answer = agent.run("What is the weather in Lisbon?")
    [call] = calling["tool_calls"]
    assert call["function"] == {"name": "get_weather", "arguments": '{"city": "Lisbon"}'}
    assert result["tool_call_id"] == call["id"]
    assert "19" in answer["content"]


def test_the_prompt_is_that_of_the_models_own_template(agent):
    messages = [{"role": "user", "content": "Olá!"}]
    own = agent.tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)
    assert agent.adapter.build_prompt(messages) == own


def test_generation_stops_where_a_result_is_invented(agent, monkeypatch):
    call = '<tool_call>{"name": "get_weather", "arguments": {"city": "東京"}}</tool_call>\n'
    script = agent.tokenizer.encode(call + "<tool_response>\n" + "It is snowing. " * 30)
    written = []

    def next_token(batch, tokens):
        written.append(script[len(written)])
        return written[-1:]

    forced = partial(agent.model.generate, prefix_allowed_tokens_fn=next_token)
    monkeypatch.setattr(agent.model, "generate", forced)
    turn = agent.reply([{"role": "user", "content": "And in Tokyo?"}])
    assert [each.arguments for each in turn.tool_calls] == ['{"city": "東京"}']
    assert turn.content is None
    assert "snowing" not in agent.tokenizer.decode(written)
