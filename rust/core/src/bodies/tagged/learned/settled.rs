//! A learned format's arguments as JSON text that only ever grows, while they are being written.

use super::reader::{LearnedArguments, OpenValue, arguments_of};
use super::value::RawText;
use crate::bodies::tagged::settled::HEAD;
use crate::bodies::tagged::writer::write_key;
use crate::formats::Syntax;
use crate::input::{is_space, trim_end, trim_start};
use crate::json::{StringProgress, string};
use crate::pattern::View;
use crate::schema::is_surely_string;
use crate::tools::Offered;

#[derive(Default)]
pub struct SettledArguments {
    json: Vec<u8>,
    /// The offset of the key whose value `json` ends in the middle of.
    open_key: Option<usize>,
    /// How far that value has been written, if it is raw text or if it is a literal.
    written: usize,
    progress: StringProgress,
}

impl SettledArguments {
    pub fn json(&self) -> &[u8] {
        &self.json
    }

    pub fn advance(&mut self, body: &LearnedArguments, view: &View<'_>, tool: Offered<'_>) {
        if body.doubt.is_some() {
            return;
        }
        self.json.extend_from_slice(body.json.get(self.json.len()..).unwrap_or_default());
        let Some((value, opener)) = &body.open else { return };
        let key = trim_end(view.text(opener.key.clone()));
        let is_new = self.open_key != Some(opener.key.start);
        let mut begin = |start: usize| {
            if is_new {
                write_key(key, &mut self.json);
                self.json.push(b'"');
                (self.open_key, self.written) = (Some(opener.key.start), start);
                self.progress = StringProgress::default();
            }
        };
        match value {
            OpenValue::Literal(reader) => {
                if reader.depth() == 0 && reader.open_string(view.input.bytes).is_some() {
                    begin(0);
                    reader.write_open_string(view.input.bytes, &mut self.progress, &mut self.json);
                }
            }
            OpenValue::Raw(raw) => {
                let Some((start, end)) = settled_text(raw, view) else { return };
                let head = view.text(start..end.min(start + HEAD));
                let types = tool.schema().cursor().member(key).types();
                if !is_new
                    || !trim_start(head).is_empty() && is_surely_string(head, opener.hint, types)
                {
                    begin(start);
                    string::write_contents(
                        view.text(self.written..end.max(self.written)),
                        &mut self.json,
                    );
                    self.written = end.max(self.written);
                }
            }
        }
    }
}

/// The start and the end of the text so far that is surely the value's, and not padding.
fn settled_text(raw: &RawText, view: &View<'_>) -> Option<(usize, usize)> {
    let arguments = Some(arguments_of(view)).filter(|it| it.syntax == Syntax::Tags)?;
    let [before, after, after_last] = &arguments.padding;
    let text = Some(view.text(raw.start..raw.pos)).filter(|text| text.len() >= before.len())?;
    let text = text.strip_prefix(before.as_bytes()).unwrap_or(text);
    let held = text.iter().rev().take(after.len().max(after_last.len()));
    Some((raw.pos - text.len(), raw.pos - held.take_while(|&&byte| is_space(byte)).count()))
}
