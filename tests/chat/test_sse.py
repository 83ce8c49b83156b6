"""Raw server-sent events: live, split anywhere, and the same bytes where nothing changes."""

import itertools
import time

import pytest
from chatting import (
    DONE,
    IN_LISBON,
    LISBON,
    USAGE_CHUNK,
    Answer,
    Source,
    Stalling,
    ask,
    calling,
    chunk,
    chunks,
    decoded,
    drained,
    event,
    flowing,
    gathered,
    markup,
    run,
    sse,
)

from tooladapter import Adapter, InvalidRequestError


def rewritten(pieces, clock=lambda: 0):
    return b"".join(Adapter(clock=clock).transform_sse(pieces, ask()))


def bytewise(data):
    return [data[at : at + 1] for at in range(len(data))]


def spelt(stream, space, newline):
    data = b"".join(sse(stream)).replace(b"\\u00e9", "é".encode())
    return data.replace(b"data: ", b"data:" + space).replace(b"\n", newline)


SPELLINGS = [(b" ", b"\n"), (b"", b"\r\n"), (b" ", b"\r")]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_any_split_gives_the_same_answer(spelling):
    data = spelt(chunks(["Café ", LISBON[:20], LISBON[20:]]), *spelling)
    for pieces in [bytewise(data), *([data[:at], data[at:]] for at in range(len(data)))]:
        assert gathered(decoded([rewritten(pieces)])) == calling(IN_LISBON, content="Café")


@pytest.mark.parametrize("spelling", SPELLINGS[:2])
def test_untouched_events_are_the_same_bytes(spelling):
    stream = [*chunks(["Café", " is", ""])[:-1], chunk(), chunk("", reason="stop"), USAGE_CHUNK]
    data = b": ping\n\nretry: 5\n\nid: 7\nevent: message\n" + spelt(stream, *spelling)
    assert rewritten([data]) == rewritten(bytewise(data)) == data


def test_data_on_several_lines_and_a_byte_order_mark():
    first = event(chunk(LISBON)).replace(b', "choices"', b',\ndata: "choices"')
    out = rewritten([b"\xef\xbb\xbf" + first, DONE])
    assert gathered(decoded([out])) == calling(IN_LISBON)


def test_each_event_goes_out_before_the_next_is_read():
    source = Source(events := sse(chunks(["It", " is", " sunny."])))
    for count, piece in enumerate(Adapter().transform_sse(source, ask()), 1):
        assert (piece, source.taken) == (events[count - 1], count)


def test_async_bytes_and_other_buffers():
    events = sse(chunks(LISBON))
    out = run(drained(Adapter().transform_sse(flowing(map(memoryview, events)), ask())))
    assert gathered(decoded(out)) == calling(IN_LISBON)
    assert out[-1].endswith(DONE)


@pytest.mark.parametrize("source", [b"data: {}", ["data: {}"], [5], None])
def test_a_source_that_is_not_of_bytes_is_named(source):
    with pytest.raises(InvalidRequestError, match="byte_chunks"):
        rewritten(source)


def test_either_done_or_a_finish_reason_ends_a_stream_well():
    *texts, finish, _ = sse(chunks([LISBON]))
    for ending in (DONE, DONE.strip(), finish, finish.strip()):
        out = rewritten([*texts, ending])
        assert gathered(decoded([out])) == calling(IN_LISBON)
        assert out.endswith(DONE)


@pytest.mark.parametrize(
    "ending", [b"", b'data: {"choi', b"data: {oops}\n\n", event(chunk("X")).replace(b"X", b"\xff")]
)
def test_a_cut_or_unreadable_stream_ends_in_an_error_event(ending):
    out = rewritten([*sse(chunks(["Is a <"]))[:-2], ending])
    *before, last = decoded([out])
    assert gathered(before) == Answer("Is a <", reason=None)
    assert last["error"]["message"]
    assert DONE not in out


def comments(out):
    return sum(line.startswith(b":") for line in out.splitlines())


def test_keep_alives_go_out_each_second_while_a_call_is_held():
    pieces = [LISBON[:20], *LISBON[20:30], LISBON[30:]]
    out = rewritten(sse(chunks(pieces)), clock=itertools.count().__next__)
    assert comments(out) == len(pieces)
    assert gathered(decoded([out])) == calling(IN_LISBON)
    assert comments(rewritten(sse(chunks(pieces)))) == 0


def test_keep_alives_go_out_for_a_long_call_however_fast_it_comes():
    assert comments(rewritten(sse(chunks(markup("get_weather", city="x" * 300))))) >= 3


def test_keep_alives_go_out_while_an_async_source_is_silent():
    adapter = Adapter(clock=lambda: time.monotonic() * 1e9)

    async def read():
        source = Stalling([event(chunk(LISBON[:20]))])
        async with adapter.transform_sse(source, ask()) as stream:
            out = [await anext(stream) for _ in range(4)]
        assert source.closed.is_set()
        return b"".join(out)

    assert comments(run(read())) == 4
