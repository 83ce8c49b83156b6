//! Compiles the patterns of a call, of its arguments and of the section round it.

use super::compiled::Learned;
use super::description::{Description, Syntax};
use super::keys::EnvelopeKeys;
use super::parts::{Part, Parts, Slot, is_distinct, is_token, literal_start, parts_of};
use super::table::{BROKEN_CALLS, CALLS, SECTIONS, WRAPPERS, shape};
use crate::formats::index;
use crate::json::{Dialect, Quote};
use crate::pattern::Step::{BeforeByte, End, Gap};
use crate::pattern::View;

type Compiled<T = ()> = Result<T, &'static str>;

/// The text on each side of some place in a pattern.
#[derive(Clone, Copy)]
struct Sides<'a> {
    before: &'a str,
    after: &'a str,
}

impl<'a> Sides<'a> {
    fn of(pattern: &'a str, place: &str) -> Self {
        let (before, after) = pattern.split_once(place).unwrap_or_default();
        Self { before, after }
    }

    /// Without the brackets that directly enclose the place, if there are these.
    fn without(self, [open, close]: [char; 2]) -> Option<Self> {
        let before = self.before.trim_ascii_end().strip_suffix(open)?;
        Some(Self { before, after: self.after.trim_ascii_start().strip_prefix(close)? })
    }

    fn has_closer(self) -> bool {
        !is_blank(self.after)
    }

    /// Whether the opener is written for nothing but calls.
    fn is_marked(self) -> bool {
        let lead = literal_start(self.before);
        let is_word = lead.chars().all(|it| it.is_lowercase() || it == ' ');
        !is_word && !lead.starts_with(['{', '`', '~']) && is_distinct(self.before)
    }

    /// Whether neither text nor a built-in format begins as the opener does. If one may, what
    /// follows the opener must decide.
    fn is_unmistakable(self) -> bool {
        let lead = literal_start(self.before);
        let is_built_in = |view: &View<'_>| {
            let view = view.with_end(false);
            index::formats(&view, 0).any(|format| view.has(format.open, 0) != Ok(false))
        };
        self.is_marked() && is_token(lead) && !index::with_built_ins(lead, is_built_in)
    }
}

fn is_blank(text: &str) -> bool {
    text.trim_ascii().is_empty()
}

fn joined<const N: usize>(first: Parts, rest: [Part; N]) -> Parts {
    first.into_iter().chain(rest).collect()
}

pub fn add(description: &Description, learned: &mut Learned) -> Compiled {
    let is_json = matches!(description.syntax, Syntax::Json | Syntax::JsonString);
    learned.has_json_strings = description.syntax == Syntax::JsonString;
    let envelope = EnvelopeKeys::find(&description.call).filter(|_| is_json);
    let wrapper = envelope.map(|(before, keys, after)| {
        learned.keys = keys;
        Sides { before, after }
    });
    if description.has_known_markup {
        return Ok(());
    }
    let mut section = Sides::of(&description.section, "{calls}");
    if is_blank(section.before) && section.has_closer() {
        return Err("its section has a closer and no opener");
    }
    let is_bare = wrapper.is_some_and(|it| is_blank(it.before) && !it.has_closer());
    // The built-in tables read an array of envelopes.
    section = section.without(['[', ']']).filter(|_| is_bare).unwrap_or(section);
    add_closer(description, section.after, Slot::SectionCloser, learned);
    let call = match wrapper {
        Some(wrapper) if is_bare => {
            learned.fill(Slot::CallOpener, vec![Part::Steps(&[BeforeByte(b"{[")])]);
            wrapper
        }
        Some(wrapper) => add_wrapper(description, wrapper, learned)?,
        None => add_call(description, section, learned)?,
    };
    add_section(description, section, call, learned);
    Ok(())
}

/// A server removes the stop string that ends a reply, which may be part of a closer.
fn add_closer(description: &Description, closer: &str, slot: Slot, learned: &mut Learned) {
    learned.fill(slot, parts_of(closer, None));
    for stop in description.stop.iter().filter(|stop| !is_blank(stop)) {
        if let Some(at) = closer.find(stop.trim_ascii()) {
            learned.fill(slot, joined(parts_of(&closer[..at], None), [Part::Steps(&[Gap, End])]));
        }
    }
}

fn add_wrapper<'a>(
    description: &Description,
    wrapper: Sides<'a>,
    learned: &mut Learned,
) -> Compiled<Sides<'a>> {
    if literal_start(wrapper.before).is_empty() {
        return Err("its call must begin with some text, or with its JSON object");
    }
    let mut opener = parts_of(wrapper.before, None);
    if !wrapper.is_unmistakable() {
        opener.push(Part::Steps(&[Gap, BeforeByte(b"{")]));
    }
    learned.fill(Slot::CallOpener, opener);
    add_closer(description, wrapper.after, Slot::CallCloser, learned);
    learned.call = Some(shape(&WRAPPERS, wrapper.is_marked(), wrapper.has_closer()));
    Ok(wrapper)
}

fn add_call<'a>(
    description: &'a Description,
    section: Sides<'_>,
    learned: &mut Learned,
) -> Compiled<Sides<'a>> {
    let mut call = Sides::of(&description.call, "{arguments}");
    if !call.before.contains("{name}") {
        return Err(
            "its {name} must come before its {arguments}, unless both are in a JSON object",
        );
    }
    let has_commas = matches!(description.argument_separator.trim_ascii(), "" | ",");
    let body_start = match (description.syntax, call.without(['(', ')'])) {
        (Syntax::Json | Syntax::JsonString, _) => {
            learned.literal = Some(Dialect::Json);
            vec![Part::Steps(&[Gap, BeforeByte(b"{\"")])]
        }
        (Syntax::Quoted, _) => {
            let quote = Quote::new(&description.quote).ok_or("its quote is over 22 bytes long")?;
            learned.literal = Some(Dialect::Gemma { quote });
            if is_distinct(&description.quote) {
                learned.fill(Slot::ValueOpener, parts_of(&description.quote, None));
                learned.fill(Slot::ValueCloser, parts_of(&description.quote, None));
            }
            vec![Part::Steps(&[Gap, BeforeByte(b"{")])]
        }
        (Syntax::Python, Some(without_brackets)) if has_commas => {
            (call, learned.literal) = (without_brackets, Some(Dialect::Python));
            vec![Part::Steps(&[BeforeByte(b"(")])]
        }
        _ => vec![Part::Before(Slot::ArgumentOpener), Part::Before(Slot::CallEnd)],
    };
    let mut opener = parts_of(call.before, Some("{name}"));
    match &mut opener[0] {
        Part::Name { is_offered, .. } => *is_offered = is_blank(section.before),
        Part::Text(_) => {}
        _ if is_blank(section.before) => {
            return Err("its call must begin with some text or its {name}");
        }
        _ => {}
    }
    if call.is_unmistakable() {
        learned.fill(Slot::CallOpener, opener);
    } else {
        for start in body_start {
            learned.fill(Slot::CallOpener, joined(opener.clone(), [start]));
        }
    }
    add_closer(description, call.after, Slot::CallCloser, learned);
    learned.call = Some(shape(&CALLS, call.is_marked(), call.has_closer()));
    if learned.literal.is_none() {
        add_call_end(call, section, learned);
        add_arguments(description, call, learned)?;
    }
    Ok(call)
}

/// What tells the end of a call's arguments, and a call that one of them quotes.
fn add_call_end(call: Sides<'_>, section: Sides<'_>, learned: &mut Learned) {
    if call.has_closer() {
        learned.fill(Slot::CallEnd, vec![Part::Slot(Slot::CallCloser)]);
    } else {
        for next in [Slot::SectionCloser, Slot::Separator, Slot::CallOpener, Slot::Stop] {
            learned.fill(Slot::CallEnd, vec![Part::Slot(next)]);
        }
        learned.fill(Slot::CallEnd, vec![Part::Steps(&[End])]);
    }
    if !literal_start(call.before).is_empty() {
        for next in [Slot::ArgumentOpener, Slot::CallEnd] {
            learned
                .fill(Slot::QuotedOpener, vec![Part::Slot(Slot::CallOpener), Part::Before(next)]);
        }
        learned.fill(Slot::QuotedCloser, parts_of(call.after, None));
    } else if !is_blank(section.before) {
        let opener = parts_of(section.before, None);
        learned.fill(Slot::QuotedOpener, joined(opener, [Part::Before(Slot::CallOpener)]));
        learned.fill(Slot::QuotedCloser, parts_of(section.after, None));
    }
}

fn add_arguments(description: &Description, call: Sides<'_>, learned: &mut Learned) -> Compiled {
    let (pattern, separator) = match (description.syntax, description.argument_separator.as_str()) {
        (Syntax::Python, "") => ("{key} = {value}", ","),
        (Syntax::Python, separator) => ("{key} = {value}", separator),
        (_, separator) => (description.argument.as_str(), separator),
    };
    let Sides { before, after } = Sides::of(pattern, "{value}");
    if !before.contains("{key}") {
        return Err("its {key} must come before its {value}");
    }
    let to_next = [after, separator, before.split("{key}").next().unwrap_or_default()].concat();
    let to_end = [after, call.after].concat();
    if description.syntax == Syntax::Tags && !(is_distinct(&to_next) && is_distinct(&to_end)) {
        return Err("too little markup follows a value to tell its end from ordinary text");
    }
    let (opener, closer) = (parts_of(before, Some("{key}")), parts_of(after, None));
    let value_end = parts_of(&[after, " ", separator].concat(), None);
    learned.fill(Slot::ValueEnd, joined(value_end, [Part::Before(Slot::ArgumentOpener)]));
    learned.fill(Slot::LastValueEnd, joined(closer.clone(), [Part::Before(Slot::CallEnd)]));
    let closer_has_key = after.contains("{key}");
    if is_token(literal_start(before)) && is_distinct(after) && !closer_has_key {
        learned.fill(Slot::ValueOpener, opener.clone());
        learned.fill(Slot::ValueCloser, closer.clone());
    }
    let opens_with_key = matches!(opener[0], Part::Word { .. });
    if let Some(Part::Text(text)) = opener.iter().find(|part| matches!(part, Part::Text(_))) {
        learned.arguments.leads.add(text.as_bytes(), 1);
    }
    learned.fill(Slot::ArgumentOpener, opener);
    learned.fill(Slot::ArgumentCloser, closer);
    for slot in [Slot::ValueEnd, Slot::LastValueEnd, Slot::QuotedOpener, Slot::QuotedCloser] {
        for lead in learned.leads_of(slot) {
            learned.arguments.leads.add(lead.as_bytes(), 1);
        }
    }
    let leading = |text: &str| text[..text.len() - text.trim_ascii_start().len()].to_owned();
    let arguments = &mut learned.arguments;
    arguments.padding =
        [before[before.trim_ascii_end().len()..].to_owned(), leading(&to_next), leading(&to_end)];
    (arguments.syntax, arguments.opens_with_key) = (description.syntax, opens_with_key);
    arguments.closer_has_key = closer_has_key;
    arguments.call_closer_has_name = call.after.contains("{name}");
    arguments.closer_is_tag = after.trim_ascii().chars().count() >= 3;
    Ok(())
}

/// Also says which formats are looked for in text.
fn add_section(
    description: &Description,
    section: Sides<'_>,
    call: Sides<'_>,
    learned: &mut Learned,
) {
    let separator = parts_of(&description.separator, None);
    let has_separator = !separator.is_empty();
    if has_separator {
        learned.fill(Slot::Separator, joined(separator, [Part::Before(Slot::CallOpener)]));
    }
    if !is_blank(section.before) {
        let mut opener = parts_of(section.before, None);
        if !section.is_unmistakable() {
            opener.push(Part::Before(Slot::CallOpener));
        }
        learned.fill(Slot::SectionOpener, opener);
        let is_marked = section.is_marked() || call.is_marked();
        learned.look_for(shape(&SECTIONS, is_marked, section.has_closer()));
    } else if has_separator && learned.call.is_some() {
        // The first call opens a section, in which the separator is markup.
        learned.fill(Slot::SectionOpener, vec![Part::At(Slot::CallOpener)]);
        learned.look_for(shape(&SECTIONS, call.is_marked(), false));
    }
    if let Some(format) = learned.call.filter(|it| it.is_marked() || is_blank(section.before)) {
        learned.look_for(format);
    }
    let marker = Sides { before: literal_start(call.before), ..call };
    if marker.is_unmistakable() && marker.before != call.before.trim_ascii() {
        // Where the format has a space after it, a word there is no sign of a sentence.
        let has_space = call.before.trim_ascii_start()[marker.before.len()..].starts_with(' ');
        let parts = parts_of(marker.before, None).into_iter().chain(has_space.then_some(Part::Gap));
        learned.fill(Slot::CallMarker, parts.collect());
        learned.look_for(shape(&BROKEN_CALLS, true, call.has_closer()));
    }
    for closer in [section.after, call.after] {
        if is_token(literal_start(closer)) && literal_start(closer) == closer.trim_ascii() {
            learned.fill(Slot::StrayCloser, parts_of(closer, None));
        }
    }
}
