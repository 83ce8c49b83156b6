//! What must hold for any input. The property tests and the fuzzers both call these.
//!
//! Each takes raw bytes, so that what a fuzzer finds can be kept as it is.

#![allow(dead_code, reason = "each fuzz target uses one of them")]

pub mod dialects;
pub mod pieces;

use std::sync::{Arc, LazyLock};

use pieces::expand;
use serde::de::IgnoredAny;
use tooladapter_core::{
    DeltaReader, Document, Event, Framer, Learned, NoticeKind, Options, Scanner, Toolset,
    extract_json, sse_data, with_fewest_escapes, write_json_string,
};

pub static TOOLS: LazyLock<Toolset> = LazyLock::new(|| {
    let definitions = br#"["g", "odd name", {"name": "f", "parameters": {"required": ["a"],
        "properties": {"a": {"type": "string"}, "b": {"type": ["integer", "array"]}}}}]"#;
    Toolset::new(Document::parse(definitions).unwrap()).unwrap()
});
static ANY_TOOL: LazyLock<Toolset> = LazyLock::new(Toolset::any);

/// The events, with neighbouring text joined, and the work that they took.
pub fn read<'a>(
    pieces: impl IntoIterator<Item = &'a str>,
    last: &str,
    truncated: bool,
    tools: &Toolset,
    options: &Options,
) -> (Vec<Event>, usize) {
    let (mut scanner, mut events) = (Scanner::new(options.clone()), Vec::new());
    for piece in pieces.into_iter().map(str::as_bytes) {
        if scanner.pass(piece) {
            events.push(Event::Text(piece.to_vec()));
        } else {
            scanner.feed(piece, tools, &mut events);
        }
    }
    scanner.finish(last.as_bytes(), truncated, tools, &mut events);
    // Each becomes a string of its own, so a character must not be split between two.
    assert!(events.iter().all(|event| str::from_utf8(text_of(event)).is_ok()), "{events:?}");
    join_text(&mut events);
    (events, scanner.work())
}

fn text_of(event: &Event) -> &[u8] {
    match event {
        Event::Text(piece) | Event::Reasoning(piece) | Event::CallDelta(piece) => piece,
        Event::Call(call) => &call.arguments,
        Event::Notice(notice) => &notice.raw,
        _ => b"",
    }
}

fn join_text(events: &mut Vec<Event>) {
    events.dedup_by(|later, earlier| match (earlier, later) {
        (Event::Text(earlier), Event::Text(later))
        | (Event::Reasoning(earlier), Event::Reasoning(later)) => {
            earlier.append(later);
            true
        }
        _ => false,
    });
}

/// `text` in pieces of about `size` bytes.
pub fn split(mut text: &str, size: usize) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let end = (size.min(text.len())..).find(|&end| text.is_char_boundary(end))?;
        let piece;
        (piece, text) = text.split_at(end);
        (!piece.is_empty()).then_some(piece)
    })
}

/// As `check_reply`, on the flags, the size and the text that `input` stands for. If the text
/// begins with 254, its next byte names a format to learn.
pub fn check_scanner(input: &[u8]) {
    match input {
        [flags, size, 254, dialect, text @ ..] => {
            let (learned, text) = dialects::expand(*dialect, text);
            check_reply(*flags, *size, &text, Some(learned));
        }
        [flags, size, text @ ..] => check_reply(*flags, *size, &expand(text), None),
        _ => {}
    }
}

/// Any split gives the whole text's events, work is linear, and arguments are strict JSON.
pub fn check_reply(flags: u8, size: u8, text: &str, learned: Option<Arc<Learned>>) {
    let is_set = |bit: u8| flags >> bit & 1 == 1;
    let (truncated, tools) = (is_set(0), if is_set(1) { &*ANY_TOOL } else { &*TOOLS });
    let options = Options {
        starts_in_reasoning: (is_set(2) || !is_set(3)).then_some(is_set(2) && is_set(3)),
        expects_reasoning: true,
        dedupe_calls: size % 4 == 3,
        learned,
        spans_in_characters: true,
        reads_calls: size % 8 != 5,
        drop_rejected: is_set(4),
        blocked_tools: if is_set(5) { vec![b"g".to_vec()] } else { Vec::new() },
        max_buffer_bytes: if is_set(6) && is_set(7) { 1 + usize::from(size) } else { 1 << 20 },
        ..Options::default()
    };
    let (whole, work) = read([], text, truncated, tools, &options);
    // A whole text is read twice if it turns out to have begun in reasoning.
    assert!(work <= 2 * 100 * text.len() + 100, "{work} work on {text:?}");
    for size in [1, 2 + usize::from(size) % 30] {
        let (streamed, _) = read(split(text, size), "", truncated, tools, &options);
        assert!(
            streamed == whole,
            "{size} at a time, {flags:#b}: {text:?}\n{}\n{}",
            show(&whole),
            show(&streamed)
        );
    }
    let mut last_end = 0;
    for event in &whole {
        let Event::Call(call) = event else { continue };
        assert!(call.arguments.starts_with(b"{") && is_json(&call.arguments), "{text:?}");
        assert!(is_set(1) || tools.get(&call.name).is_some(), "{text:?}");
        assert!(last_end <= call.span.start && !call.span.is_empty(), "{text:?}");
        last_end = call.span.end;
    }
    assert!(last_end <= text.chars().count(), "{text:?}");
    let live = Options { stream_arguments: true, ..options.clone() };
    let outcomes = [1, 2 + usize::from(size) % 30, usize::MAX].map(|size| {
        let (events, _) = read(split(text, size), "", truncated, tools, &live);
        let aborts = events.iter().filter(|&event| *event == Event::CallAbort).count();
        assert!(
            without_live_calls(events, text) == whole,
            "{size} at a time, {flags:#b}: {text:?}"
        );
        aborts
    });
    assert!(outcomes == [outcomes[0]; 3], "{outcomes:?} aborts, {flags:#b}: {text:?}");
    let unknown = Options { starts_in_reasoning: None, expects_reasoning: false, ..options };
    check_unknown_start(text, truncated, tools, &Options { max_buffer_bytes: 1 << 20, ..unknown });
}

/// With no word on how the reply began, a stream gives the whole text's calls. It gives the same
/// content and notices too, unless it says that reasoning has gone out as content.
fn check_unknown_start(text: &str, truncated: bool, tools: &Toolset, options: &Options) {
    let is_late =
        |it: &Event| matches!(it, Event::Notice(it) if it.kind == NoticeKind::LateReasoning);
    let calls = |events: &[Event]| -> Vec<Event> {
        events.iter().filter(|event| matches!(event, Event::Call(_))).cloned().collect()
    };
    let answer = |events: &[Event]| -> Vec<Event> {
        events.iter().filter(|event| !matches!(event, Event::Reasoning(_))).cloned().collect()
    };
    let (whole, _) = read([], text, truncated, tools, options);
    let [streamed, in_one_piece] =
        [1, usize::MAX].map(|size| read(split(text, size), "", truncated, tools, options).0);
    assert!(streamed == in_one_piece, "{text:?}\n{}\n{}", show(&streamed), show(&in_one_piece));
    let agrees = if streamed.iter().any(is_late) {
        calls(&streamed) == calls(&whole)
    } else {
        answer(&streamed) == answer(&whole)
    };
    assert!(agrees, "{text:?}\n{}\n{}", show(&whole), show(&streamed));
    let live = Options { stream_arguments: true, ..options.clone() };
    let events = without_live_calls(read(split(text, 1), "", truncated, tools, &live).0, text);
    assert!(calls(&events) == calls(&whole), "{text:?}");
}

/// The other events, having checked that each call which begins is finished as it began, or is
/// given up for a reason.
fn without_live_calls(events: Vec<Event>, text: &str) -> Vec<Event> {
    let (mut started, mut others) = (None::<(Vec<u8>, Vec<u8>)>, Vec::new());
    let mut has_reason = false;
    for event in events {
        match (&event, &mut started) {
            (Event::CallStart(name), None) => {
                (started, has_reason) = (Some((name.clone(), Vec::new())), false);
            }
            (Event::CallDelta(piece), Some((_, sent))) => {
                sent.extend_from_slice(piece);
                assert!(!is_json(sent), "{text:?}");
            }
            (Event::CallAbort, Some(_)) => {
                assert!(has_reason, "a good call was given up: {text:?}");
                started = None;
            }
            (Event::Call(call), Some((name, sent))) => {
                assert!(call.name == *name && call.arguments.starts_with(sent), "{text:?}");
                started = None;
                others.push(event);
            }
            (Event::Notice(notice), _) => {
                use NoticeKind::{Limit, Rejected, Truncated};
                has_reason |= matches!(notice.kind, Limit | Rejected | Truncated);
                others.push(event);
            }
            (Event::CallStart(_) | Event::CallDelta(_) | Event::CallAbort, _) | (_, Some(_)) => {
                panic!("{event:?} is out of place: {text:?}")
            }
            (_, None) => others.push(event),
        }
    }
    assert!(started.is_none(), "{text:?}");
    join_text(&mut others);
    others
}

fn show(events: &[Event]) -> String {
    let text = String::from_utf8_lossy;
    let shown = events.iter().map(|event| match event {
        Event::Text(piece) => format!("text {:?}", text(piece)),
        Event::Reasoning(piece) => format!("reasoning {:?}", text(piece)),
        Event::Call(call) => format!("{}{}", text(&call.name), text(&call.arguments)),
        Event::Notice(notice) => format!("{:?} {:?}", notice.kind, text(&notice.raw)),
        other => format!("{other:?}"),
    });
    shown.collect::<Vec<_>>().join(", ")
}

fn is_json(text: &[u8]) -> bool {
    serde_json::from_slice::<IgnoredAny>(text).is_ok()
}

/// The reader takes what serde_json takes, and valid JSON in a call comes back as it was.
pub fn check_literal(input: &[u8]) {
    let Ok(text) = str::from_utf8(input) else { return };
    // Ours has a limit on depth, which a call's own braces count towards.
    if text.matches(['[', '{']).count() > 120 {
        return;
    }
    assert_eq!(Document::parse(input).is_some(), is_json(input), "{text:?}");
    assert!(extract_json(input).into_iter().all(|span| is_json(&input[span])), "{text:?}");

    let arguments = format!("{{\"v\": {text}}}");
    let reply = format!("<function=g>{arguments}</function>");
    let options = Options { starts_in_reasoning: Some(false), ..Options::default() };
    let (events, work) = read([], &reply, false, &TOOLS, &options);
    assert!(work <= 100 * reply.len(), "{work} work on {text:?}");
    assert_eq!(read(split(&reply, 1), "", false, &TOOLS, &options).0, events);
    for event in &events {
        match event {
            Event::Call(call) if is_json(input) => assert_eq!(call.arguments, arguments.as_bytes()),
            Event::Call(call) => assert!(is_json(&call.arguments), "{text:?}"),
            Event::Notice(notice) if is_json(input) => {
                assert!(notice.message.contains("the same key twice"), "{text:?}");
            }
            _ => {}
        }
    }
    if let Ok(serde_json::Value::String(expected)) = serde_json::from_str(text) {
        let keyed = Document::parse(format!("{{{text}: {text}}}").as_bytes()).unwrap();
        let (key, _, value) = keyed.members().next().unwrap();
        assert_eq!((key, &*value.unwrap()), (expected.as_bytes(), expected.as_bytes()));
    }
    check_string_codec(text);
}

/// A string that is written, or written again with fewer escapes, reads the same to serde_json.
fn check_string_codec(text: &str) {
    // The padding puts the text among whole blocks, which are read in another way than the last.
    for text in [text.to_owned(), format!("{text}{}", "x".repeat(40))] {
        let mut written = Vec::new();
        write_json_string(text.as_bytes(), &mut written);
        assert_eq!(serde_json::from_slice::<String>(&written).unwrap(), text);

        let json = format!("\"{text}\"");
        let Ok(expected) = serde_json::from_str::<String>(&json) else { continue };
        if let Some(plainer) = with_fewest_escapes(json.as_bytes()) {
            assert_eq!(serde_json::from_slice::<String>(&plainer).unwrap(), expected, "{text:?}");
        }
    }
}

/// Any split gives the same events, which add up to the input unless one is over the limit.
pub fn check_framer(input: &[u8]) {
    let [limit, size, bytes @ ..] = input else { return };
    let limit = if *limit < 128 { 1 << 20 } else { usize::from(*limit) - 127 };
    let frame = |size: usize| {
        let (mut framer, mut events) = (Framer::new(limit), Vec::new());
        let mut feed = |chunk| framer.feed(chunk, |event| events.push(event.to_vec()));
        let is_whole = bytes.chunks(size).all(|chunk| feed(chunk).is_ok());
        assert!(framer.work() <= bytes.len());
        events.extend(framer.finish());
        (events, is_whole)
    };
    let (events, is_whole) = frame(usize::MAX);
    for size in [1, 1 + usize::from(*size)] {
        assert_eq!(frame(size), (events.clone(), is_whole));
    }
    assert!(if is_whole { events.concat() == bytes } else { bytes.starts_with(&events.concat()) });
    let mut reader = DeltaReader::default();
    for event in &events {
        let (data, delta) = (sse_data(event), reader.read(event));
        assert_eq!(delta, DeltaReader::default().read(event));
        let Some(delta) = delta else { continue };
        let changed = tooladapter_core::replace_delta(event, delta.span, delta.field, b"\"\n");
        assert_eq!(*DeltaReader::default().read(&changed).unwrap().text, *b"\"\n");
        // Where serde_json has no value for a number or a lone surrogate, there is no oracle.
        let Ok(chunk) = serde_json::from_slice::<serde_json::Value>(&data.unwrap()) else {
            continue;
        };
        let choice = &chunk["choices"][0];
        let text = &choice["delta"][delta.field.name()];
        assert_eq!(text.as_str().map(str::as_bytes), Some(&*delta.text));
        assert_eq!(choice["index"], delta.choice);
        assert!(
            [&choice["finish_reason"], &chunk["usage"], &chunk["error"]]
                .iter()
                .all(|v| v.is_null())
        );
    }
}
