"""The example conversation that `worked_example` puts before the caller's."""

import pytest
from chatting import ask, called, result, sent, user

LOOKED_UP = [user("Find it."), called(("a", "get_time", {})), result("a", "noon")]


@pytest.mark.parametrize("protocol", ["hermes", "xml"])
def test_the_worked_example_is_written_in_the_protocol_before_the_conversation(protocol):
    system = {"role": "system", "content": "Be kind."}
    plain = sent(ask(system, *LOOKED_UP), protocol=protocol)
    first, *rest = sent(ask(system, *LOOKED_UP), protocol=protocol, worked_example=True)
    assert [first, *rest[-3:]] == plain
    assert [message["role"] for message in rest[:-3]] == ["user", "assistant"] * (
        len(rest) // 2 - 1
    )
    assert ("<invoke" in str(rest[:-3])) == (protocol == "xml")


def test_the_worked_example_never_contradicts_the_request():
    def most_calls(**fields):
        _, *messages = sent(ask(**fields), worked_example=True)
        return max((message["content"].count("<tool_call>") for message in messages), default=0)

    assert most_calls() == 2
    assert most_calls(parallel_tool_calls=False) == 1
    assert most_calls(tool_choice="none") == 0
    assert most_calls(response_format={"type": "json_object"}) == 0


def test_without_a_system_message_the_tools_come_after_the_example():
    request = ask({"role": "system", "content": "Be kind."}, *LOOKED_UP)
    plain = sent(request, system_role=False)
    first, *rest = sent(request, system_role=False, worked_example=True)
    assert rest[-3:] == plain
    assert "water_plant" in first["content"]
    assert "get_weather" not in first["content"]
