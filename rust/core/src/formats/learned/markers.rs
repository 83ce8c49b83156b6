//! Compiles the markup that is not a call: of reasoning, of results and of turns.

use super::compiled::Learned;
use super::description::Description;
use super::parts::{Part, Parts, Slot, is_distinct, is_token, literal_start, parts_of};
use crate::formats::turn::{AFTER_TURN, OTHER_SPEAKER};
use crate::formats::{Channel, Effect, index};
use crate::pattern::Pattern;
use crate::pattern::Step::{Blank, End, Gap};

pub fn add(description: &Description, learned: &mut Learned) -> Result<(), &'static str> {
    add_reasoning(&description.reasoning, learned)?;
    add_result(description, learned);
    add_turns(description, learned);
    learned.look_for_markers();
    Ok(())
}

/// Whether `text` begins with a built-in marker that is `wanted`.
fn is_known(text: &str, wanted: impl Fn(&Effect) -> bool) -> bool {
    index::with_built_ins(text.trim_ascii(), |view| {
        matches!(index::find_marker(view, 0, |marker| wanted(&marker.effect)), Ok(Some(_)))
    })
}

fn is_invention(effect: &Effect) -> bool {
    matches!(effect, Effect::InventsResult(_) | Effect::InventsTurn)
}

fn followed_by(text: &str, steps: Pattern) -> Parts {
    let mut parts = parts_of(text, None);
    parts.push(Part::Steps(steps));
    parts
}

fn add_reasoning(reasoning: &str, learned: &mut Learned) -> Result<(), &'static str> {
    let Some((opener, closer)) = reasoning.split_once("{text}") else { return Ok(()) };
    let is_closed =
        |close| index::with_built_ins(closer.trim_ascii(), |view| view.has(close, 0) == Ok(true));
    let is_block = |effect: &Effect| matches!(effect, Effect::Opens(it) if it.channel == Channel::Reasoning && is_closed(it.close));
    let is_closer =
        |effect: &Effect| matches!(effect, Effect::ClosesThought | Effect::BeginsAnswer);
    if is_known(opener, is_block) || opener.trim_ascii().is_empty() && is_known(closer, is_closer) {
        return Ok(());
    }
    let (opener, closer) = (parts_of(opener, None), parts_of(closer, None));
    if !matches!((&opener[..], &closer[..]), ([] | [Part::Text(_), ..], [Part::Text(_), ..])) {
        return Err("its reasoning has no closer");
    }
    learned.fill(Slot::ThoughtOpener, opener);
    learned.fill(Slot::ThoughtCloser, closer);
    Ok(())
}

fn add_result(description: &Description, learned: &mut Learned) {
    let opener = description.result.split("{text}").next().unwrap_or_default();
    let lead = literal_start(opener);
    // What a call begins with is no sign of a result.
    let (opener, is_shared) = match description.own_markup().iter().any(|it| it.contains(lead)) {
        true => (opener, description.call.contains(opener.trim_ascii())),
        false => (if is_token(lead) { lead } else { opener }, false),
    };
    if !(lead.is_empty() || is_shared || is_known(opener, is_invention)) {
        let slot = if is_token(lead) { Slot::ResultTag } else { Slot::ResultLabel };
        learned.fill(slot, parts_of(opener, Some("{name}")));
    }
}

fn add_turns(description: &Description, learned: &mut Learned) {
    let is_stop = |token: &str| description.stop.iter().any(|stop| stop.trim_ascii() == token);
    let is_own = |token: &str| description.own_markup().iter().any(|it| it.contains(token));
    let is_literal = |text: &&str| is_distinct(text) && literal_start(text) == *text;
    let tokens =
        description.control_tokens.iter().map(|token| token.trim_ascii()).filter(is_literal);
    let tokens: Vec<_> = tokens.filter(|token| !is_own(token) && !is_stop(token)).collect();
    for &token in &tokens {
        let word = token.to_lowercase();
        let is_closer = word.contains('/') || word.contains("end");
        let has_speaker = ["user", "human", "system"].iter().any(|it| word.contains(it));
        if is_closer || is_known(&format!("{token}user"), |_| true) {
            continue;
        } else if has_speaker && !is_xml_tag(token) {
            learned.fill(Slot::OthersHeader, parts_of(token, None));
        } else {
            learned.fill(Slot::OthersHeader, followed_by(token, &[Blank, OTHER_SPEAKER]));
        }
    }
    let stops = description.stop.iter().map(|stop| stop.trim_ascii()).filter(is_literal);
    for stop in stops.filter(|stop| !is_known(stop, |_| true)) {
        learned.fill(Slot::Stop, parts_of(stop, None));
    }
    if learned.choices(Slot::Stop).is_empty() {
        return;
    }
    let stop = || vec![Part::Slot(Slot::Stop)];
    learned.fill(Slot::LastStop, [stop(), vec![Part::Steps(&[Gap, End])]].concat());
    learned.fill(Slot::StopBeforeTurn, [stop(), vec![Part::Steps(&[Gap, AFTER_TURN])]].concat());
    for token in tokens {
        learned
            .fill(Slot::StopBeforeTurn, [stop(), vec![Part::Gap], parts_of(token, None)].concat());
    }
}

/// Whether `token` could as well be an element of some document.
fn is_xml_tag(token: &str) -> bool {
    let name = token.strip_prefix('<').and_then(|rest| rest.strip_suffix('>'));
    name.is_some_and(|name| name.bytes().all(|byte| byte.is_ascii_lowercase()))
}
