//! Formats that no built-in table knows, and the pieces of text that each is written in.

use std::sync::{Arc, LazyLock};

use tooladapter_core::{Description, Learned, Syntax};

/// A format's call, its syntax, its argument or quote, its separator and its section.
#[rustfmt::skip]
const FORMATS: &[(&str, Syntax, &str, &str, &str)] = &[
    (r#"⟦do⟧{"use": "{name}", "with": {arguments}}⟦/do⟧"#, Syntax::Json, "", "\n", "{calls}"),
    (r#"{"use": "{name}", "with": {arguments}}"#, Syntax::Json, "", ", ", "@@all[{calls}]@@"),
    ("<|do|>{name}<|in|>{arguments}<|done|>", Syntax::Json, "", "", "<|all|>{calls}<|none|>"),
    ("CALL {id} {name}: {arguments}", Syntax::JsonString, "", " && ", "{calls}"),
    ("{name}\n{arguments}", Syntax::Json, "", ">>>", "{calls}"),
    ("@{name}({arguments})", Syntax::Python, "", "\n", "{calls}"),
    ("<tool_call>{name}: {arguments}</tool_call>", Syntax::Python, "", "\n", "{calls}"),
    ("```act\n{name}{arguments}\n```", Syntax::Quoted, "§", "\n", "{calls}"),
    ("⟦do {name}⟧{arguments}⟦/do⟧", Syntax::Tags, "⟦set {key}⟧\n{value}\n⟦/set⟧", "", "{calls}"),
    ("[[{name}]]{arguments}[[/{name}]]", Syntax::Tags, "[[{key}]]{value}[[/{key}]]", "", "{calls}"),
    ("{name}: {arguments};;", Syntax::Tags, "{key}=«{value}» ", "", "【{calls}】"),
    ("%%do {name}{arguments}%%end", Syntax::Tags, "\n%%%{key} {type}: {value}", "\n", "{calls}"),
    ("<do {name}>{arguments}</do>", Syntax::Cdata, "<set {key}>{value}</set>", "", "{calls}"),
    ("<|do|>{name}{arguments}", Syntax::JsonValues, "<|k|>{key}={value}", "", "{calls}"),
];

static LEARNED: LazyLock<Vec<(Arc<Learned>, Vec<String>)>> =
    LazyLock::new(|| FORMATS.iter().map(learn).collect());

fn learn(format: &(&str, Syntax, &str, &str, &str)) -> (Arc<Learned>, Vec<String>) {
    let &(call, syntax, argument, separator, section) = format;
    let description = Description {
        call: call.into(),
        syntax,
        argument: argument.into(),
        quote: argument.into(),
        separator: separator.into(),
        section: section.into(),
        result: "⟦back⟧{text}⟦/back⟧".into(),
        reasoning: "MUSE:{text}∎".into(),
        control_tokens: vec!["¶turn".into()],
        stop: vec!["¶over".into()],
        ..Description::default()
    };
    let argument_of = |key| argument.replace("{key}", key).replace("{type}", "string");
    let (start, end) = match syntax {
        Syntax::Json => (r#"{"a": "v"#.into(), r#""}"#.into()),
        Syntax::JsonString => (r#""{\"a\": \"v"#.into(), r#"\"}""#.into()),
        Syntax::Python => ("a='v".into(), "'".into()),
        Syntax::Quoted => (format!("{{a:{argument}v"), format!("{argument}}}")),
        _ => {
            let value = match syntax {
                Syntax::JsonValues => "\"v{value}\"",
                Syntax::Cdata => "<![CDATA[v{value}]]>",
                _ => "v{value}",
            };
            let written = argument_of("a").replace("{value}", value);
            written.split_once("{value}").map(|(a, b)| (a.to_owned(), b.to_owned())).unwrap()
        }
    };
    let call = call.replace("{name}", "f").replace("{id}", "c1");
    let (opener, closer) = call.split_once("{arguments}").unwrap();
    let (head, tail) = (format!("{opener}{start}"), format!("{end}{closer}"));
    let (whole, other) = (format!("{head}{tail}"), argument_of("b").replace("{value}", "1"));
    let in_section = section.replace("{calls}", &whole);
    let pieces = [&head, &tail, &whole, &in_section, &other, &start, &end].map(String::as_str);
    let pieces = (pieces.into_iter().chain(section.split("{calls}")))
        .chain([opener, closer, separator, "⟦back⟧", "MUSE:", "∎", "¶turn", "¶over", "user"])
        .chain(["Now this. ", " and so", "\n"]);
    let learned = Learned::compile(&description).unwrap().unwrap();
    (Arc::new(learned), pieces.map(String::from).collect())
}

/// One of the formats, and the text that `bytes` stands for. Those from 128 to 191 are its pieces.
pub fn expand(format: u8, bytes: &[u8]) -> (Arc<Learned>, String) {
    let (learned, pieces) = &LEARNED[usize::from(format) % LEARNED.len()];
    let piece = |&byte: &u8| match byte {
        128..192 => pieces[usize::from(byte) % pieces.len()].clone(),
        192.. => super::pieces::expand(&[byte - 64]),
        _ => char::from(byte).to_string(),
    };
    (learned.clone(), bytes.iter().map(piece).collect())
}
