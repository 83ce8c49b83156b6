//! Writes a reader's values as they arrive, up to the first that a repair may still change.
//!
//! From there on it writes nothing, and the rest of the arguments goes out with the finished call.

use crate::bodies::unwrap::may_begin_wrapper;
use crate::input::trim_start;
use crate::json::{Document, Kind, Reader, StringProgress, Value, is_spelt_as_integer};
use crate::schema::Cursor;
use crate::tools::Offered;

/// A string that is this long is no boolean.
const LONGER_THAN_FALSE: usize = 6;
/// How many members are compared with the earlier call's. Each comparison searches that call.
const MOST_COMPARED: usize = 16;

/// A container that has been opened in the output.
struct Level {
    id: u32,
    /// The id of the last value that has begun in it, and how many have.
    last: Option<u32>,
    count: usize,
}

pub struct SettledJson {
    root: u32,
    levels: Vec<Level>,
    /// The id of the first node that has not been written.
    next: u32,
    /// The string that has been written in part, and the length of that part.
    string: Option<(StringProgress, usize)>,
    /// The arguments of an earlier call, until these are seen to differ.
    earlier: Option<Document>,
    has_stopped: bool,
}

impl SettledJson {
    /// `root` is the id that the arguments have, or will have.
    pub fn new(root: u32, earlier: Option<Document>) -> Self {
        Self { root, levels: Vec::new(), next: root + 1, string: None, earlier, has_stopped: false }
    }

    pub fn may_repeat_earlier_call(&self) -> bool {
        self.earlier.is_some()
    }

    pub fn advance(
        &mut self,
        reader: &Reader,
        source: &[u8],
        tool: Offered<'_>,
        out: &mut Vec<u8>,
    ) {
        if self.levels.is_empty() {
            match reader.begun(source, self.root) {
                Some(root) if root.kind() == Kind::Object => out.push(b'{'),
                _ => return,
            }
            self.levels.push(Level { id: self.root, last: None, count: 0 });
        }
        while !self.has_stopped && self.step(reader, source, tool, out) {}
    }

    /// Writes one token, and says whether there may be more.
    fn step(
        &mut self,
        reader: &Reader,
        source: &[u8],
        tool: Offered<'_>,
        out: &mut Vec<u8>,
    ) -> bool {
        let level = self.levels.last().expect("the root is never left");
        let container = reader.value(source).with_id(level.id);
        let is_object = container.kind() == Kind::Object;
        if reader
            .finished(source, level.id)
            .is_some_and(|it| it.id() + it.size() as u32 == self.next)
        {
            if self.levels.len() == 1 {
                return false;
            }
            out.extend_from_slice(
                container.closing_space(level.last.map(|id| container.with_id(id))),
            );
            out.push(if is_object { b'}' } else { b']' });
            self.levels.pop();
            self.compare(container);
            return true;
        }
        let id = self.next + u32::from(is_object);
        let value = reader.begun(source, id);
        let is_next = || id == self.next || reader.begun(source, self.next).is_some();
        let open = reader.open_string(source).filter(|_| value.is_none() && is_next());
        if value.is_none() && open.is_none() {
            return false;
        }
        if self.string.is_none() {
            let key = is_object.then(|| container.with_id(self.next));
            if !self.is_settled(container, key, value, open, tool) {
                // More of an open string may yet settle it.
                self.has_stopped = value.is_some();
                return false;
            }
            self.begin_value(container, key, id, out);
        }
        let Some(value) = value else {
            let before = out.len();
            out.extend_from_slice(if self.string.is_none() { b"\"" } else { b"" });
            let (progress, written) = self.string.get_or_insert_default();
            reader.write_open_string(source, progress, out);
            *written += out.len() - before;
            return false;
        };
        self.next = id + 1;
        if let kind @ (Kind::Object | Kind::Array) = value.kind() {
            out.push(if kind == Kind::Object { b'{' } else { b'[' });
            self.levels.push(Level { id, last: None, count: 0 });
        } else {
            let written = self.string.take().map_or(0, |(_, written)| written);
            out.extend_from_slice(value.token().get(written..).unwrap_or_default());
            self.compare(value);
        }
        true
    }

    /// Writes what comes before the value `id`.
    fn begin_value(
        &mut self,
        container: Value<'_>,
        key: Option<Value<'_>>,
        id: u32,
        out: &mut Vec<u8>,
    ) {
        let level = self.levels.last_mut().expect("the root is never left");
        out.extend_from_slice(container.separator(level.last.map(|id| container.with_id(id))));
        if let Some(key) = key {
            out.extend_from_slice(key.token());
            out.extend_from_slice(key.colon());
        }
        (level.last, level.count) = (Some(id), level.count + 1);
    }

    /// Whether the next value will stay as it was written. It is `value`, or else the `open` string.
    fn is_settled(
        &self,
        container: Value<'_>,
        key: Option<Value<'_>>,
        value: Option<Value<'_>>,
        open: Option<&[u8]>,
        tool: Offered<'_>,
    ) -> bool {
        let is_first = matches!(self.levels[..], [Level { count: 0, .. }]);
        if is_first && key.is_some_and(|key| may_begin_wrapper(key.key(), value, tool)) {
            return false;
        }
        let schema = || self.schema_of_next(container, tool);
        let is_kept = |text: &[u8], is_whole: bool| {
            spells_nothing_else(text, is_whole) || schema().is_some_and(Cursor::may_be_string)
        };
        let Some(value) = value else { return is_kept(open.unwrap_or_default(), false) };
        match value.kind() {
            Kind::Null => key.is_none() || schema().is_some_and(Cursor::may_be_null),
            Kind::Number if schema().is_some_and(Cursor::is_only_string) => false,
            Kind::Number => {
                is_spelt_as_integer(value.token()) || schema().is_some_and(Cursor::may_be_fraction)
            }
            Kind::String => is_kept(&value.token()[1..value.token().len() - 1], true),
            _ => true,
        }
    }

    /// The schema of the next value, unless it depends on which of some alternatives is meant.
    fn schema_of_next<'t>(&self, tape: Value<'_>, tool: Offered<'t>) -> Option<Cursor<'t>> {
        let mut schema = tool.schema().cursor();
        for (depth, level) in self.levels.iter().enumerate() {
            let inner = self.levels.get(depth + 1);
            schema = match tape.with_id(level.id).kind() {
                Kind::Object => {
                    let key = inner.map_or(self.next, |inner| inner.id - 1);
                    schema.sole_member(tape.with_id(key).key())?
                }
                _ => schema.sole_item(level.count - usize::from(inner.is_some()))?,
            };
        }
        Some(schema)
    }

    /// Takes note of a value that is finished, if it shows that the call is not the earlier one.
    fn compare(&mut self, value: Value<'_>) {
        if let [Level { count: ..=MOST_COMPARED, .. }] = self.levels[..] {
            let key = value.with_id(value.id() - 1).key();
            self.earlier
                .take_if(|earlier| !earlier.root().get(key).is_some_and(|it| it.same_as(value)));
        }
    }
}

/// Whether a string whose source begins with `text` spells no number, boolean, array or object.
fn spells_nothing_else(text: &[u8], is_whole: bool) -> bool {
    let start = &text[..text.len().min(LONGER_THAN_FALSE)];
    let is_word = |word: &&[u8]| word.eq_ignore_ascii_case(start);
    match trim_start(start) {
        [] => is_whole && text.is_empty(),
        [b'[' | b'{' | b'-' | b'0'..=b'9' | b'\\', ..] => false,
        _ if is_whole => ![&b"true"[..], b"false"].iter().any(is_word),
        _ => start.len() == LONGER_THAN_FALSE,
    }
}
