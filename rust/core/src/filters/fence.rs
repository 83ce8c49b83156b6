//! Takes the Markdown fence off a JSON answer. Text that opens with no such fence is left as it is.

use crate::input::{Held, Input, Wait, is_space};

/// Whitespace is held in case the fence follows it, but no more than this.
const MAX_SPACE: usize = 1024;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Unfenced {
    pub text: Vec<u8>,
    /// What follows the closing fence.
    pub after: Vec<u8>,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
enum State {
    #[default]
    Start,
    NoFence,
    Inside,
    InString,
    Closed,
    After,
}

#[derive(Default)]
pub struct Unfencer {
    state: State,
    held: Held,
}

impl Unfencer {
    pub fn feed(&mut self, chunk: &[u8], ended: bool) -> Unfenced {
        let (mut held, mut out) = (std::mem::take(&mut self.held), Unfenced::default());
        held.scan(chunk, |bytes| {
            let mut pos = 0;
            while pos < bytes.len()
                && let Ok(end) = self.step(Input { bytes, ended }, pos, &mut out)
            {
                pos = end;
            }
            pos
        });
        self.held = held;
        out
    }

    fn step(&mut self, input: Input<'_>, pos: usize, out: &mut Unfenced) -> Wait<usize> {
        let rest = &input.bytes[pos..];
        let length = match (self.state, rest[0]) {
            (State::Start, _) => {
                let body = opening_fence(input, pos)?;
                self.state = if body.is_some() { State::Inside } else { State::NoFence };
                return Ok(body.unwrap_or(pos));
            }
            (State::Closed, _) => {
                if input.get(input.run(pos, MAX_SPACE, is_space)?)?.is_none() {
                    return Ok(input.bytes.len());
                }
                self.state = State::After;
                return Ok(pos);
            }
            (State::After, _) => {
                out.after.extend_from_slice(rest);
                return Ok(input.bytes.len());
            }
            (State::NoFence, _) => rest.len(),
            (State::InString, b'\\') => 1 + usize::from(input.get(pos + 1)?.is_some()),
            (State::InString, b'"' | b'\n') => {
                self.state = State::Inside;
                usize::from(rest[0] == b'"')
            }
            (State::Inside, b'"') => {
                self.state = State::InString;
                1
            }
            (State::Inside, byte) if byte == b'`' || is_space(byte) => {
                let ticks = input.run(pos, MAX_SPACE, is_space)?;
                let end = input.run(ticks, MAX_SPACE, |byte| byte == b'`')?;
                if end - ticks >= 3 {
                    self.state = State::Closed;
                    return Ok(end);
                }
                end - pos
            }
            _ => 1,
        };
        out.text.extend_from_slice(&rest[..length]);
        Ok(pos + length)
    }
}

/// Where the body starts, if a bare or `json` fence opens at `pos`.
fn opening_fence(input: Input<'_>, pos: usize) -> Wait<Option<usize>> {
    let ticks = input.run(pos, MAX_SPACE, is_space)?;
    let after_ticks = input.run(ticks, MAX_SPACE, |byte| byte == b'`')?;
    if after_ticks - ticks < 3 {
        return Ok(None);
    }
    let label = input.run(after_ticks, MAX_SPACE, |byte| byte == b' ')?;
    let end = input.run(label, 8, |byte| byte.is_ascii_alphanumeric())?;
    let is_json = end == label || input.bytes[label..end].eq_ignore_ascii_case(b"json");
    Ok(if is_json { Some(input.run(end, MAX_SPACE, is_space)?) } else { None })
}
