"""The four policies and the limits, by every way in."""

import itertools
import time

import pytest
from chatting import (
    IN_LISBON,
    IN_OSLO,
    LISBON,
    OSLO,
    POLICIES,
    USAGE_CHUNK,
    Answer,
    Notices,
    Source,
    Stalling,
    answer_of,
    ask,
    calling,
    chunk,
    chunks,
    completion,
    decoded,
    drained,
    envelope,
    every_way,
    gathered,
    markup,
    run,
    sse,
    streamed,
    under,
    whole,
)

from tooladapter import Adapter

NOW, AT_NOON = markup("get_time"), ("get_time", {})
SECTION = (
    f"<tool_calls>[{envelope('get_weather', city='Lisbon')}, {envelope('get_time')}]</tool_calls>"
)


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ("allow_mixed", calling(IN_LISBON, AT_NOON, IN_OSLO, content="First.  Then.  Done.")),
        ("stop_on_first", calling(IN_LISBON)),
        ("collect_then_stop", calling(IN_LISBON, AT_NOON)),
        ("drain_all", calling(IN_LISBON, AT_NOON, IN_OSLO)),
    ],
)
def test_each_policy(policy, expected):
    notices, text = Notices(), f"First. {SECTION} Then. {OSLO} Done."
    assert every_way(text, **under(policy, 20)) == expected
    whole(text, policy=policy, on_metric=notices)
    dropped = "".join(notice.raw for notice in notices)
    assert all(word in f"{expected}{dropped}" for word in ("First.", "Then.", "Oslo", "Done."))


@pytest.mark.parametrize("policy", POLICIES)
def test_a_reply_without_a_call_is_kept_whole(policy):
    text = "  It is [mostly] sunny, {x} < 3.\n"
    assert every_way(text, **under(policy, 10)) == Answer(text)


@pytest.mark.parametrize("policy", POLICIES)
def test_reasoning_is_never_suppressed(policy):
    expected = calling(IN_LISBON, reasoning="Hm")
    assert every_way(f"<think>Hm</think>{LISBON}", policy=policy) == expected


def test_a_wrapper_round_one_call_closes_no_section():
    assert every_way(f"{LISBON} and {OSLO}", policy="collect_then_stop") == calling(
        IN_LISBON, IN_OSLO
    )


@pytest.mark.parametrize("policy", POLICIES)
def test_parallel_tool_calls_false_keeps_the_first(policy):
    notices, request = Notices(), ask(parallel_tool_calls=False)
    assert every_way(LISBON + OSLO, request, policy=policy, on_metric=notices) == calling(IN_LISBON)
    assert set(notices.kinds) == {"discarded"}


@pytest.mark.parametrize("policy", ["stop_on_first", "collect_then_stop"])
def test_early_detection_is_the_longest_preface_that_a_stream_suppresses(policy):
    text = f"Let me see. {LISBON}"
    assert streamed(text, **under(policy, 11)) == calling(IN_LISBON)
    assert streamed(text, **under(policy, 10)).content == "Let me see."
    assert whole(text, policy=policy) == calling(IN_LISBON)


def test_drain_all_sends_nothing_until_the_end():
    source = Source(stream := chunks(["Hi ", LISBON, " and", " more"]))
    out = Adapter(policy="drain_all").transform_stream(source, ask())
    next(out)
    assert next(out)["choices"][0]["delta"]["tool_calls"]
    assert source.taken == len(stream)


@pytest.mark.parametrize("policy", ["allow_mixed", "collect_then_stop", "drain_all"])
@pytest.mark.parametrize("limit", [{"max_calls": 1}, {"max_collect_bytes": 40}])
def test_a_limit_drops_a_call_and_all_after_it(policy, limit):
    notices = Notices()
    answer = every_way(LISBON + OSLO + NOW, policy=policy, on_metric=notices, **limit)
    assert answer == calling(IN_LISBON)
    assert next(iter(limit)) in notices[0].message
    assert notices[0].kind == "limit"


def test_the_default_limit_on_calls_can_be_lifted():
    text = "".join(markup("get_weather", city=str(n)) for n in range(130))
    assert len(whole(text).calls) == 128
    assert len(whole(text, max_calls=None, max_collect_bytes=None).calls) == 130


def test_max_collect_bytes_counts_names_and_arguments_in_utf8():
    text = '<tool_call>{"name": "get_weather", "arguments": {"city":"é"}}</tool_call>'
    assert whole(text, max_collect_bytes=24).calls
    assert whole(text, max_collect_bytes=23) == Answer()


@pytest.mark.parametrize("policy", POLICIES)
def test_a_call_over_max_buffer_bytes_is_released_as_text(policy):
    notices, text = Notices(), markup("get_weather", city="x" * 200)
    assert every_way(text, policy=policy, max_buffer_bytes=100, on_metric=notices) == Answer(text)
    assert set(notices.kinds) == {"limit"}


def test_text_that_a_policy_holds_counts_against_max_buffer_bytes():
    source = Source(chunks(["word"] * 100))
    out = Adapter(policy="drain_all", max_buffer_bytes=20).transform_stream(source, ask())
    next(out)
    assert next(out)["choices"][0]["delta"] == {"content": "word" * 6}
    assert source.taken == 7


@pytest.mark.parametrize("policy", POLICIES)
def test_each_choice_is_read_on_its_own(policy):
    texts = [LISBON + OSLO, "No need, it is " + "very " * 40 + "sunny.", NOW]
    adapter, request = Adapter(policy=policy, max_calls=2), ask(n=3)
    expected = [whole(text, policy=policy) for text in texts]
    response = adapter.transform_response(completion(*texts), request)
    assert [answer_of(response, index) for index in range(3)] == expected

    each = [chunks(text, index=index) for index, text in enumerate(texts)]
    rounds = [list(filter(None, items)) for items in itertools.zip_longest(*each)]
    interleaved = list(itertools.chain(*rounds))
    together = [chunk() | {"choices": [c["choices"][0] for c in items]} for items in rounds]
    for stream in (interleaved, together, list(itertools.chain(*each))):
        out = list(adapter.transform_stream(stream, request))
        assert [gathered(out, index) for index in range(3)] == expected


@pytest.mark.parametrize("cancel_upstream", [True, False])
@pytest.mark.parametrize(
    ("policy", "text"),
    [
        ("stop_on_first", LISBON),
        ("collect_then_stop", SECTION),
        ("allow_mixed", f"{LISBON}<tool_response>Sunny"),
    ],
)
def test_cancel_upstream(policy, text, cancel_upstream):
    source = Source(stream := [*chunks([text, " and", " on", " on"]), USAGE_CHUNK])
    adapter = Adapter(policy=policy, cancel_upstream=cancel_upstream, starts_in_reasoning=False)
    out = list(adapter.transform_stream(source, ask()))
    assert gathered(out) == whole(text, policy=policy)
    assert source.is_closed
    assert source.taken == (2 if cancel_upstream else len(stream))
    assert (out[-1] == USAGE_CHUNK) is not cancel_upstream


def timed(*steps, **options):
    """Each step is some text, or the time that the clock then shows."""
    now = 0

    def source():
        nonlocal now
        for step in steps:
            if isinstance(step, str):
                yield chunk(step)
            else:
                now = step
        yield chunk(reason="stop")

    adapter = Adapter(policy="collect_then_stop", collect_window=1, clock=lambda: now, **options)
    return gathered(adapter.transform_stream(source(), ask()))


@pytest.mark.parametrize("cancel_upstream", [True, False])
def test_the_window_runs_from_each_call(cancel_upstream):
    options = {"cancel_upstream": cancel_upstream}
    assert timed(5, LISBON, 5.9, OSLO, 6.8, NOW, **options).calls == [IN_LISBON, IN_OSLO, AT_NOON]
    assert timed(LISBON, 0.9, OSLO, 2, NOW, **options) == calling(IN_LISBON, IN_OSLO)
    assert timed(LISBON, 0.5, "Also", 1.1, OSLO, **options) == calling(IN_LISBON)


@pytest.mark.parametrize("begun", [1, 5, len("<tool_call>"), 30, len(OSLO) - 1])
def test_the_window_never_cuts_a_call_that_has_begun(begun):
    assert timed(LISBON, OSLO[:begun], 9, OSLO[begun:]) == calling(IN_LISBON, IN_OSLO)


@pytest.mark.parametrize("as_sse", [False, True])
@pytest.mark.parametrize("window", [0.01, 3600])
def test_the_window_fires_on_a_stalled_async_stream(as_sse, window):
    # The clock runs so that any window takes a hundredth of a second.
    adapter = Adapter(
        policy="collect_then_stop",
        collect_window=window,
        clock=lambda: time.monotonic() * window * 100,
    )
    opening = chunks([LISBON])[:-1]

    async def read():
        source = Stalling(sse(opening)[:-1] if as_sse else opening)
        transform = adapter.transform_sse if as_sse else adapter.transform_stream
        out = await drained(transform(source, ask()))
        assert source.closed.is_set()
        return decoded(out) if as_sse else out

    assert gathered(run(read())) == calling(IN_LISBON)
