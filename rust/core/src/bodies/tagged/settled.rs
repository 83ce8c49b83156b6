//! Tagged arguments as JSON text that only ever grows, for a call that is still being written.

use super::raw;
use super::reader::Tagged;
use super::value::OpenValue;
use super::writer::write_key;
use crate::formats::{CDATA_CLOSE, CDATA_OPEN, Padding};
use crate::input::{trim_end, trim_start};
use crate::json::string;
use crate::pattern::View;
use crate::schema::is_surely_string;
use crate::tools::Offered;

/// How much of a value's start is looked at to see what it is.
pub const HEAD: usize = 1024;

#[derive(Default)]
pub struct SettledText {
    json: Vec<u8>,
    /// The value that `json` ends in the middle of.
    open: Option<OpenText>,
    /// How far the text had been read the last time.
    seen: usize,
}

struct OpenText {
    value_start: usize,
    /// The offset up to which the value has been written.
    written: usize,
    is_cdata: bool,
}

impl SettledText {
    pub fn json(&self) -> &[u8] {
        &self.json
    }

    pub fn advance(&mut self, tagged: &Tagged, view: &View<'_>, tool: Offered<'_>) {
        let seen = std::mem::replace(&mut self.seen, tagged.pos());
        let has_news = !trim_start(view.text(seen.min(self.seen)..self.seen)).is_empty();
        self.json
            .extend_from_slice(tagged.json.settled().get(self.json.len()..).unwrap_or_default());
        let is_sound = tagged.doubts.fault.is_none() && !tagged.json.has_open_list();
        let Some(value) = tagged.value.as_ref().filter(|_| is_sound && has_news) else { return };
        if self.open.as_ref().is_none_or(|open| open.value_start != value.start) {
            self.open = self.begin(tagged, value, view, tool);
        }
        let Some(open) = &mut self.open else { return };
        let end = match open.is_cdata {
            true => cdata_end(view.text(open.written..value.pos)) + open.written,
            false => value.settled_end(view).max(open.written),
        };
        string::write_contents(view.text(open.written..end), &mut self.json);
        open.written = end;
    }

    /// Writes the key and the opening quote, once the value is known to be a string.
    fn begin(
        &mut self,
        tagged: &Tagged,
        value: &OpenValue,
        view: &View<'_>,
        tool: Offered<'_>,
    ) -> Option<OpenText> {
        let (key, schema) = (view.text(value.opener.key.clone()), tool.schema());
        let is_plain_key = !key.contains(&b'&') && trim_start(trim_end(key)) == key;
        let head = view.text(value.start..value.pos.min(value.start + HEAD));
        let cdata =
            trim_start(head).strip_prefix(CDATA_OPEN.as_bytes()).filter(|_| value.tags.cdata);
        let skipped = match cdata {
            Some(contents) => head.len() - contents.len(),
            None => padding(tagged, value, view)?,
        };
        let text = match cdata {
            Some(contents) => &contents[..cdata_end(contents)],
            None => {
                &head[skipped..(value.settled_end(view) - value.start).clamp(skipped, head.len())]
            }
        };
        let types = schema.cursor().member(key).types();
        let is_string =
            !trim_start(text).is_empty() && is_surely_string(text, value.opener.hint, types);
        (is_plain_key && is_string).then(|| {
            write_key(key, &mut self.json);
            self.json.push(b'"');
            OpenText {
                value_start: value.start,
                written: value.start + skipped,
                is_cdata: cdata.is_some(),
            }
        })
    }
}

/// The length of the padding that the value begins with, if that is known.
fn padding(tagged: &Tagged, value: &OpenValue, view: &View<'_>) -> Option<usize> {
    let head = view.text(value.start..value.settled_end(view).min(value.start + HEAD));
    let line_break = raw::line_break(head).filter(|_| value.may_be_padded(tagged.tags));
    let Some(line_break) = line_break else { return Some(0) };
    let rest = &head[line_break.len()..];
    // The indent of a value's only line may be layout too.
    let keeps_indent = rest.contains(&b'\n') || trim_start(rest).len() == rest.len();
    (value.tags.padding == Padding::Usual && keeps_indent).then_some(line_break.len())
}

/// How much of `text`, which begins inside a CDATA section, is surely that section's contents.
fn cdata_end(text: &[u8]) -> usize {
    let close = CDATA_CLOSE.as_bytes();
    memchr::memmem::find(text, close).unwrap_or_else(|| {
        text.len() - text.iter().rev().take(close.len() - 1).take_while(|&&b| b == close[0]).count()
    })
}
