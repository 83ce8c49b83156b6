//! The core alone, with no Python: `make bench-core`.

use std::hint::black_box;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use tooladapter_core::{Document, Options, Scanner, Style, Toolset};

const TOOLS: &[u8] = br#"[{"name": "write", "description": "Writes a file.", "parameters": {
    "type": "object", "required": ["path"],
    "properties": {"path": {"type": "string"}, "text": {"type": "string"}}}}]"#;

fn replies() -> Vec<(&'static str, String)> {
    let hermes = |text: &str| {
        let arguments = format!(r#"{{"path": "a.txt", "text": {text:?}}}"#);
        format!("<tool_call>\n{{\"name\": \"write\", \"arguments\": {arguments}}}\n</tool_call>")
    };
    let markdown = "Use `f(x)` if [a](b) < 3:\n\n```python\nrows = [{\"a\": 1}]\n```\n\n";
    vec![
        ("prose", "A mild week, with light wind from the west. ".repeat(100)),
        ("markdown", markdown.repeat(70)),
        ("not ASCII", "今週の沿岸部は穏やかです。На побережье тепло. ".repeat(55)),
        ("envelope", hermes("hello")),
        ("envelope, 64 KB", hermes(&"print(\"a\" < b)\n".repeat(4400))),
        ("envelope to repair", hermes("hello").replace('"', "'")),
        ("name, then JSON", r#"[TOOL_CALLS]write[ARGS]{"path": "a.txt", "text": "hello"}"#.into()),
        ("tagged", "<function=write>\n<parameter=path>\na.txt\n</parameter>\n</function>".into()),
        ("pythonic", r#"[write(path="a.txt", text="hello")]"#.into()),
    ]
}

fn toolset() -> Toolset {
    Toolset::new(Document::parse(black_box(TOOLS)).unwrap()).unwrap()
}

fn scanning(criterion: &mut Criterion) {
    let tools = toolset();
    for (name, reply) in replies() {
        let mut group = criterion.benchmark_group(name);
        group.throughput(Throughput::Bytes(reply.len() as u64));
        let characters: Vec<_> = reply.chars().collect();
        let deltas: Vec<_> = characters.chunks(4).map(String::from_iter).collect();
        for (how, deltas, last) in [("whole", &[][..], &*reply), ("streamed", &deltas, "")] {
            group.bench_function(how, |bencher| {
                bencher.iter(|| {
                    let (mut scanner, mut events) = (Scanner::new(Options::default()), Vec::new());
                    for delta in deltas {
                        if !scanner.pass(delta.as_bytes()) {
                            scanner.feed(delta.as_bytes(), &tools, &mut events);
                        }
                    }
                    scanner.finish(last.as_bytes(), false, &tools, &mut events);
                    events
                });
            });
        }
    }
}

fn describing(criterion: &mut Criterion) {
    criterion.bench_function("compile and describe a tool", |bencher| {
        bencher.iter(|| {
            let mut text = Vec::new();
            toolset().iter().for_each(|tool| tool.describe(Style::Lines, &mut text));
            text
        });
    });
}

criterion_group!(benches, scanning, describing);
criterion_main!(benches);
