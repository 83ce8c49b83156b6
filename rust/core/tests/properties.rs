//! The oracles on seeded random input. The fuzzers search much further.

mod oracles;

use oracles::pieces::PIECES;
use oracles::{TOOLS, check_framer, check_literal, check_reply, check_scanner, read, split};
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::Value;
use tooladapter_core::{Event, Options};

fn text() -> impl Strategy<Value = String> + Clone {
    let piece =
        prop_oneof![any::<char>().prop_map(String::from), select(PIECES).prop_map(String::from)];
    vec(piece, 0..5).prop_map(|pieces| pieces.concat())
}

/// Up to `most` pieces of markup or single characters, as `check_scanner` takes them.
fn markup(most: usize) -> impl Strategy<Value = Vec<u8>> {
    let piece = (0..PIECES.len()).prop_map(|index| vec![255, index as u8]);
    let character = select(&b"\n `:[]{}<a"[..]).prop_map(|byte| vec![byte]);
    vec(prop_oneof![piece, character], 0..=most).prop_map(|pieces| pieces.concat())
}

/// Whole calls, sentences and the tags of thoughts and turns, which random markup seldom makes.
const PARTS: &[&str] = &[
    r#"<tool_call>{"name": "f", "arguments": {"a": "v"}}</tool_call>"#,
    r#"<tool_call>{"name": "f", "arguments": {"a": "v"w"}}</tool_call>"#,
    "<tool_call><function=g></function></tool_call>",
    "{\"name\": \"f\", \"arguments\": {\"a\": \"w\"}}\n",
    "[Calling f with {\"a\": 1}]",
    "Now this. ",
    " and so",
    "\n",
    "\n\n",
    "\u{a0}",
    "<think>",
    "</think>",
    "<thought>",
    "</thought>",
    "<a>",
    "<code>",
    "</code>",
    " \"",
    "\" ",
    "«",
    "»",
    "- > ",
    "```json\n",
    "```\n",
    "<tool_response>",
    "<|im_end|>",
    "<|im_start|>user\n",
    "</assistant>",
];

const REPEATS: &[&str] = &[
    r#"<invoke name="g"/>"#,
    r#"<tool_call>{"name": "g", "arguments": {}}</tool_call>"#,
    r#"<tool_call>{"name": "f", "arguments": {"a": "v"}}</tool_call>"#,
    r#"<tool_call>{"name": "x", "arguments": {}}"#,
    "<function_calls>",
    "</think>",
    "Now some words that take up room. ",
];

fn json() -> impl Strategy<Value = Value> {
    let scalar = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        text().prop_map(Value::from),
    ];
    scalar.prop_recursive(4, 16, 4, |inner| {
        let object = btree_map(text(), inner.clone(), 0..4).prop_map(Value::from_iter);
        prop_oneof![vec(inner, 0..4).prop_map(Value::from), object]
    })
}

const SSE: &[&str] = &[
    "data: ",
    "data:",
    ":",
    "\n",
    "\r",
    "\r\n",
    "\n\n",
    "[DONE]",
    "é",
    r#"{"choices": [{"index": 0, "delta": {"content": "a\n"}}]}"#,
    r#"{"choices": [{"index": 1, "delta": {"content": "a"}, "finish_reason": "stop"}]}"#,
];

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 4000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_split_of_any_markup_gives_the_whole_answer(flags: u8, size: u8, pieces in vec(0..PIECES.len(), 0..16)) {
        let pieces = pieces.into_iter().flat_map(|index| [255, index as u8]);
        check_scanner(&[flags, size].into_iter().chain(pieces).collect::<Vec<_>>());
    }

    #[test]
    fn so_does_any_split_of_markdown(pieces in vec(select(&b"\n\n `*:[]{}<>a(\xF4\xF5\xF6"[..]), 0..12)) {
        check_scanner(&[&[0, 0], &pieces[..]].concat());
    }

    #[test]
    fn so_does_any_split_of_what_follows_a_thought(flags: u8, [before, thought, after] in [markup(1), markup(3), markup(5)]) {
        check_scanner(&[&[flags, 0][..], &before, b"<think>", &thought, b"</think>", &after].concat());
    }

    #[test]
    fn so_does_any_split_of_calls_among_words_and_thoughts(flags: u8, size: u8, parts in vec(select(PARTS), 0..10)) {
        check_reply(flags, size, &parts.concat(), None);
    }

    #[test]
    fn so_does_any_split_of_wide_characters_under_a_small_limit(flags: u8, size: u8, pieces in vec(prop_oneof![select(PIECES), Just("é😀：")], 0..16)) {
        check_reply(flags | 0b1100_0000, size, &pieces.concat(), None);
    }

    #[test]
    fn so_does_any_split_of_repeats_that_are_too_long_to_wait(flags: u8, size in 40u8..140, parts in vec(select(REPEATS), 0..12)) {
        check_reply(flags & !0b100 | 0b1100_1000, size, &parts.concat(), None);
    }

    #[test]
    fn so_does_any_split_of_a_learned_format(flags: u8, size: u8, dialect: u8, pieces in vec(prop_oneof![5 => 128u8..192, 1 => 192u8.., 1 => select(&b"\n `\"a"[..])], 0..14)) {
        check_scanner(&[&[flags, size, 254, dialect], &pieces[..]].concat());
    }

    #[test]
    fn valid_json_in_a_call_is_read_back_exactly(value in json(), pretty: bool) {
        check_literal(if pretty { format!("{value:#}") } else { value.to_string() }.as_bytes());
    }

    #[test]
    fn damaged_json_is_judged_as_serde_judges_it(value in json(), at: usize, byte in 0u8..128) {
        let mut text = value.to_string().into_bytes();
        let at = at % text.len();
        text[at] = byte;
        check_literal(&text);
    }

    #[test]
    fn text_without_markup_is_unchanged(text in "[a-z \t\r\n.,:()<>{}`*é😀]{1,80}", size in 1usize..9) {
        let (events, _) = read(split(&text, size), "", false, &TOOLS, &Options::default());
        let kept: Vec<u8> = events.into_iter().flat_map(|event| match event {
            Event::Text(piece) => piece,
            _ => Vec::new(),
        }).collect();
        prop_assert_eq!(kept, text.as_bytes());
    }

    #[test]
    fn any_split_of_a_byte_stream_gives_the_same_events(limit: u8, size: u8, pieces in vec(select(SSE), 0..12)) {
        check_framer(&[&[limit, size], pieces.concat().as_bytes()].concat());
    }
}

#[test]
fn a_call_that_was_let_go_before_a_late_closer_is_still_known_when_it_is_repeated() {
    let call = r#"<x:tool_call>{"name": "f", "arguments": {"a": "v"}}"#;
    let after = format!("K|>c <|c{}", "K".repeat(28));
    let text =
        format!("`<|tool_calls_section_begin|>KKK</tool_calls>{call}\r\n</think>{call}{after}");
    check_reply(0b1111_1000, 96, &text, None);
}
