"""A request's model name chooses a profile, and options that are given win over it."""

import dataclasses
import pickle
import re
from pathlib import Path

import pytest
from chatting import TOOLS, Answer, ask, called, every_way, result, sent, user

from tooladapter import PROFILES, Adapter, InvalidRequestError, Profile

LOOP = [user(), called(("a", "get_time", {"zone": "UTC"})), result("a", "Noon")]


def prompt(model, **options):
    return sent(ask(*LOOP, model=model), **options)


@pytest.mark.parametrize(
    "model", ["m", "Qwen/Qwen2.5-7B-Instruct", "qwen3:8b", "qwen3_8b", None, 5]
)
def test_an_unknown_model_gets_the_neutral_prompt(model):
    system, question, call, answer = prompt(model)
    assert (system["role"], question) == ("system", user())
    assert '{"name": "get_time", ' in system["content"]
    assert "sorry" not in system["content"].lower()
    assert call["content"].startswith('<tool_call>\n{"name": "get_time"')
    assert answer == user("<tool_response>\nNoon\n</tool_response>")


@pytest.mark.parametrize(
    ("model", "markup"),
    [
        ("Qwen/Qwen3-Coder-30B-A3B-Instruct", "<function="),
        ("qwen3-coder:30b", "<function="),
        ("Qwen3.5-4B-Q4_K_M.gguf", "<function="),
        ("nvidia/NVIDIA-Nemotron-3-Nano-30B-A3B", "<function="),
        ("nemotron3:33b", "<function="),
        ("nvidia.nemotron-nano-3-30b", "<function="),
        ("nvidia.nemotron-super-3-120b", "<function="),
        ("ornith", "<function="),
        ("zai-org/GLM-4.6", "<arg_key>"),
        ("poolside/Laguna-XS.2", "<arg_key>"),
        ("inclusionAI/Ling-3.0-flash", "<arg_key>"),
        ("MiniMaxAI/MiniMax-M2", "<invoke name="),
    ],
)
def test_a_family_is_taught_the_format_that_it_was_trained_on(model, markup):
    system, _, call, _ = prompt(model)
    assert markup in system["content"]
    assert markup in call["content"]
    assert markup in Adapter().build_tool_prompt(TOOLS, model=model)
    assert markup in Adapter().build_prompt(LOOP, TOOLS, model=model)
    assert markup not in str(prompt(model, protocol="hermes"))


@pytest.mark.parametrize("model", ["google/gemma-2-9b-it", "gemma-3-4b-it", "o1-mini"])
def test_a_family_that_refuses_a_system_message_gets_none(model):
    request = ask({"role": "system", "content": "Be kind."}, user(), model=model)
    (only,) = sent(request)
    assert only["role"] == "user"
    assert only["content"].startswith("Be kind.")
    assert sent(request, system_role=True)[0]["role"] == "system"


@pytest.mark.parametrize("model", ["google/gemma-4-31B-it", "gemma3", "gemma3n:e4b", "gemma2:9b"])
def test_gemma_4_and_any_gemma_on_ollama_have_a_system_role(model):
    assert prompt(model)[0]["role"] == "system"


@pytest.mark.parametrize("model", ["nemotron-super-49b", "inkling-3", "nvidia-nemotron-nano-9b-v2"])
def test_a_name_that_only_resembles_a_familys_gets_the_neutral_profile(model):
    assert Adapter().profile_for(model) == Profile()


@pytest.mark.parametrize("model", ["qwen3.5:4b", "nemotron3:33b", "glm-4.7-flash", "ling-3.0"])
def test_a_call_drafted_in_a_thought_that_the_template_opened_is_not_made(model):
    text = 'Say\n<tool_call>{"name": "get_time", "arguments": {}}</tool_call>\nNo.</think>Noon.'
    answer = every_way(text, ask(user(), model=model))
    assert (answer.content, answer.calls) == ("Noon.", [])


def test_a_users_profiles_come_first():
    mine = Profile(protocol="xml", tool_style="lines", after_results="Go on.")
    kinder = dataclasses.replace(PROFILES["*gemma*"], system_role=True)
    adapter = Adapter(profiles={"Acme-*": mine, "*gemma-2*": kinder})
    assert adapter.profile_for("ACME-7b") is mine
    assert adapter.profile_for("gemma-2-9b") is kinder
    assert adapter.profile_for("gemma-3-4b") is PROFILES["*gemma*"]
    assert pickle.loads(pickle.dumps(adapter)).profile_for("acme-1") == mine
    system, *_, answer = adapter.transform_request(ask(*LOOP, model="acme-7b"))["messages"]
    assert "<invoke" in system["content"]
    assert answer["content"].endswith("Go on.")


def test_options_win_over_a_profile():
    profiles = {"*": Profile(prompt_template="Mine: {tools}", after_results="Go on.")}
    assert prompt("m", profiles=profiles)[0]["content"].startswith("Mine: ")
    given = prompt("m", profiles=profiles, prompt_template="Given: {tools}", after_results="")
    assert given[0]["content"].startswith("Given: ")
    assert given[-1]["content"].endswith("</tool_response>")
    # A profile's wording teaches its own protocol, so it cannot go with another.
    assert prompt("m", profiles=profiles, protocol="xml") == prompt("m", protocol="xml")


@pytest.mark.parametrize("field", [field.name for field in dataclasses.fields(Profile)])
def test_a_bad_field_of_a_profile_is_named(field):
    with pytest.raises(InvalidRequestError) as raised:
        Profile(**{field: 3})
    assert raised.value.field == field


@pytest.mark.parametrize("model", ["DeepSeek-R1-Distill-Qwen-7B", "Qwen/Qwen3-4B-Thinking-2507"])
def test_a_template_that_always_opens_the_reasoning_needs_no_flag(model):
    assert every_way("Hm.</think>Hi", ask(model=model)) == Answer("Hi", reasoning="Hm.")
    assert every_way("<think>Hm.</think>Hi", ask(model=model)) == Answer("Hi", reasoning="Hm.")
    assert every_way("Hi", ask(model=model), starts_in_reasoning=False) == Answer("Hi")


@pytest.mark.parametrize(
    "request_",
    [
        ask(model="Qwen3.5-4B"),
        ask(model="QwQ-32B-Preview"),
        ask(model="qwq-32b", reasoning_format="hidden"),
        ask(model="qwq-32b", reasoning={"exclude": True}),
        ask(model="qwq-32b", chat_template_kwargs={"enable_thinking": False}),
    ],
)
def test_an_answer_is_not_taken_for_reasoning_that_may_be_absent(request_):
    assert every_way("Hi", request_) == Answer("Hi")


@pytest.mark.parametrize("model", ["m", "SmolLM2-1.7B", "SmolLM3-3B", "qwen3-coder"])
def test_nothing_invites_an_answer_when_a_call_is_required(model):
    last = sent(ask(*LOOP, model=model, tool_choice="required"), after_results="Answer.")[-1]
    assert last["content"].endswith("You must call a tool in this reply.")
    assert "Answer." not in last["content"]


def test_the_manual_shows_the_default_prompt():
    page = (Path(__file__).parents[2] / "docs" / "prompts.md").read_text(encoding="utf-8")
    assert re.sub(r'(?m)^\{"name": "f".*$', "{tools}", Adapter().build_tool_prompt(["f"])) in page


def test_after_results_can_remind_the_model_of_the_request():
    def last(*messages):
        return sent(ask(*messages, *LOOP[1:]), after_results="<{request}>")[-1]["content"]

    assert last(user("Old"), *LOOP[1:], user("Time?")).endswith("</tool_response>\n\n<Time?>")
    assert last(user([{"type": "text", "text": "Time?"}])).endswith("<Time?>")
    assert last(user("x" * 9000 + "Time?")).endswith(f"<…{'x' * 395}Time?>")
