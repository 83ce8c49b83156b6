//! Times the core beside SGLang's `tool-parser` and NVIDIA's `dynamo-parsers`, and prints a table.
//!
//! The peers are told the format, and every answer is checked first. `dynamo-parsers` makes an id
//! for each call, so ours is asked for one too.

use std::hint::black_box;
use std::sync::Arc;
use std::time::{Duration, Instant};

use dynamo_parsers::{ToolCallConfig, ToolDefinition, try_tool_call_parse};
use futures::FutureExt;
use openai_protocol::common::Tool;
use serde_json::{Value, json};
use tool_parser::ToolParser;
use tool_parser::parsers::{QwenParser, QwenXmlParser};
use tooladapter_core::{Document, Event, IdSource, Options, Scanner, Toolset};

/// Reads a reply, and gives the arguments of its calls.
type Reader<'a> = Box<dyn Fn(&str) -> Vec<Vec<u8>> + 'a>;

const ROUNDS: usize = 200;
const BATCH: Duration = Duration::from_micros(200);

struct Case {
    name: &'static str,
    is_xml: bool,
    reply: String,
    arguments: Option<Value>,
}

fn cases() -> Vec<Case> {
    let text = |name, reply| Case { name, is_xml: false, reply, arguments: None };
    let hermes = |name, text: &str| {
        let arguments = json!({"path": "a.txt", "text": text});
        let call = format!(r#"{{"name": "write", "arguments": {arguments}}}"#);
        let reply = format!("<tool_call>\n{call}\n</tool_call>");
        Case { name, is_xml: false, reply, arguments: Some(arguments) }
    };
    let xml = "<tool_call>\n<function=write>\n<parameter=path>\na.txt\n</parameter>\n\
               <parameter=text>\nhello\n</parameter>\n</function>\n</tool_call>";
    let markdown = "Use `f(x)` if [a](b) < 3:\n\n```python\nrows = [{\"a\": 1}]\n```\n\n";
    vec![
        hermes("A small Hermes call", "hello"),
        Case { is_xml: true, reply: xml.into(), ..hermes("A small Qwen XML call", "hello") },
        hermes("A 64 KB argument, Hermes", &"print(\"a\" < b)\n".repeat(4400)),
        text("2 KB of prose", "A mild week, with light wind from the west. ".repeat(46)),
        text("2 KB of Markdown", markdown.repeat(34)),
    ]
}

fn readers(is_xml: bool) -> [Reader<'static>; 3] {
    let string = json!({"type": "string"});
    let parameters = json!({"type": "object", "properties": {"path": string, "text": string}});
    let tools =
        json!([{"type": "function", "function": {"name": "write", "parameters": parameters}}]);

    let toolset = Toolset::new(Document::parse(tools.to_string().as_bytes()).unwrap()).unwrap();
    let ours = move |reply: &str| {
        let mut events = Vec::new();
        Scanner::new(Options::default()).finish(reply.as_bytes(), false, &toolset, &mut events);
        let arguments = |event| {
            let Event::Call(call) = event else { return None };
            black_box(IdSource::seeded().next_id().text());
            Some(Arc::unwrap_or_clone(call).arguments)
        };
        events.into_iter().filter_map(arguments).collect()
    };

    let offered: Vec<Tool> = serde_json::from_value(tools).unwrap();
    let parser: Box<dyn ToolParser> =
        if is_xml { Box::new(QwenXmlParser::new()) } else { Box::new(QwenParser::new()) };
    let sglang = move |reply: &str| {
        let read = parser.parse_complete_with_tools(reply, &offered).now_or_never().unwrap();
        read.unwrap().1.into_iter().map(|call| call.function.arguments.into_bytes()).collect()
    };

    let config = if is_xml { ToolCallConfig::qwen3_coder() } else { ToolCallConfig::hermes() };
    let defined =
        [ToolDefinition { name: "write".into(), parameters: Some(parameters), strict: None }];
    let dynamo = move |reply: &str| {
        let read = try_tool_call_parse(reply, &config, Some(&defined)).now_or_never().unwrap();
        read.unwrap().0.into_iter().map(|call| call.function.arguments.into_bytes()).collect()
    };
    [Box::new(ours), Box::new(sglang), Box::new(dynamo)]
}

/// Each reader's least seconds for `reply`, over rounds in which they take turns.
fn least_seconds(readers: &[Reader; 3], reply: &str) -> [f64; 3] {
    let mut least = [BATCH.as_secs_f64(); 3];
    for round in 0..ROUNDS {
        for (read, least) in readers.iter().zip(&mut least) {
            let (runs, start) = ((BATCH.as_secs_f64() / *least).ceil(), Instant::now());
            (0..runs as usize).for_each(|_| drop(black_box(read(black_box(reply)))));
            let seconds = start.elapsed().as_secs_f64() / runs;
            *least = if round == 0 { seconds } else { least.min(seconds) };
        }
    }
    least
}

fn main() {
    println!("| Reply | µs | Speed over `tool-parser` | Speed over `dynamo-parsers` |");
    println!("| --- | --- | --- | --- |");
    for case in cases() {
        let readers = readers(case.is_xml);
        for read in &readers {
            let parsed = |json: &Vec<u8>| serde_json::from_slice::<Value>(json).unwrap();
            let found: Vec<_> = read(&case.reply).iter().map(parsed).collect();
            assert_eq!(found, case.arguments.as_slice(), "{}", case.name);
        }
        let [ours, sglang, dynamo] = least_seconds(&readers, &case.reply);
        let (name, micros) = (case.name, ours * 1e6);
        println!("| {name} | {micros:.2} | {:.2}× | {:.2}× |", sglang / ours, dynamo / ours);
    }
}
