//! Four times the text takes four times the work, counted in bytes read and not by a clock.

mod oracles;

use oracles::pieces::PIECES;
use oracles::{TOOLS, read, split};
use tooladapter_core::Options;

/// Checks `lead` followed by more and more of `unit`, whole and streamed, ended and cut off.
fn assert_linear(lead: &str, unit: &str) {
    let work = |bytes: usize, size: usize, truncated: bool| {
        let text = lead.to_owned() + &unit.repeat(bytes / unit.len());
        read(split(&text, size), "", truncated, &TOOLS, &Options::default()).1
    };
    for (size, truncated) in [(usize::MAX, false), (usize::MAX, true), (7, false)] {
        // Both are well beyond the longest look ahead, so that fixed costs have been paid.
        let (short, long) = (work(4_000, size, truncated), work(16_000, size, truncated));
        assert!(long <= 5 * short + 16_000, "{short}, then {long}, on {lead:?} and {unit:?}");
    }
}

#[test]
fn runs_of_every_opener() {
    for piece in PIECES {
        for after in ["", " ", "\n"] {
            assert_linear("", &format!("{piece}{after}"));
        }
    }
}

#[test]
fn runs_of_every_opener_inside_something_that_never_ends() {
    let leads = [
        "<think>",
        "a `b ",
        "<tool_call>{\"name\": \"f\", \"arguments\": {\"a\": \"",
        "<tool_call><function=f><parameter=a>",
        "<f><a>",
    ];
    for lead in leads {
        PIECES.iter().for_each(|piece| assert_linear(lead, piece));
    }
}

#[test]
fn runs_of_thoughts() {
    assert_linear("", "<think>a</think>\nb\n");
}

#[test]
fn runs_of_calls_that_fail_late() {
    for unit in [
        "[{\"name\": \"f\", \"arguments\": {\"a\": [\n",
        "{\"name\": \"g\"} ",
        "{\"name\": \"g\"},\n",
        "<function=f><parameter=a>v</function>\n",
        "<function=f><parameter=a>v</parameter></function>v",
        "<f><a>v<b>\n",
        "[f(a='''\n",
        "```json\n[\n",
        "{\"type\": ",
        "<tool_call>{\"name\": \"g\"}",
    ] {
        for lead in ["", "<think>\n", "<tool_call>", "<tool_calls>["] {
            assert_linear(lead, unit);
        }
    }
}
