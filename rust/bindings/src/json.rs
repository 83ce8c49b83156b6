//! JSON to Python values and back, for the bodies of requests and replies.
//!
//! A long conversation is read and written once for each turn, which makes this the largest part
//! of a turn's cost. The libraries that are as quick round integers of over 64 bits.

use pyo3::exceptions::{PyRecursionError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyList, PyString};
use tooladapter_core::{Tokens, write_json_string};

use crate::text::bytes_of;

/// How deeply a value may be nested to be read. Writing allows more, so that whatever was read can
/// be put inside something else.
const MAX_JSON_DEPTH: usize = 200;
const MAX_WRITTEN_DEPTH: usize = 255;

/// The value of strict JSON in UTF-8. Anything else, or a lone surrogate, raises `ValueError`.
#[pyfunction]
pub fn read_json<'py>(data: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let json = match data.cast::<PyBytes>() {
        Ok(bytes) => bytes.as_bytes().into(),
        Err(_) => bytes_of(data.cast::<PyString>()?)?,
    };
    let strings = ShortStrings { py: data.py(), slots: Vec::new() };
    let mut reader = Reader { tokens: Tokens::new(&json), strings };
    if json.len() > ShortStrings::WORTH_IT_FROM {
        reader.strings.slots.resize(ShortStrings::SLOTS, None);
    }
    let value = reader.value(0).filter(|_| reader.tokens.peek().is_none());
    value.ok_or_else(|| PyValueError::new_err("the text is not strict JSON"))
}

struct Reader<'a, 'py> {
    tokens: Tokens<'a>,
    strings: ShortStrings<'py>,
}

impl<'py> Reader<'_, 'py> {
    fn value(&mut self, depth: usize) -> Option<Bound<'py, PyAny>> {
        let py = self.strings.py;
        let flag = |value| PyBool::new(py, value).to_owned().into_any();
        match self.tokens.peek()? {
            b'"' => self.string(),
            b'{' if depth < MAX_JSON_DEPTH => self.object(depth + 1),
            b'[' if depth < MAX_JSON_DEPTH => self.array(depth + 1),
            b't' => self.tokens.take("true").map(|()| flag(true)),
            b'f' => self.tokens.take("false").map(|()| flag(false)),
            b'n' => self.tokens.take("null").map(|()| py.None().into_bound(py)),
            _ => number(py, str::from_utf8(self.tokens.number()?).ok()?),
        }
    }

    #[inline(always)]
    fn string(&mut self) -> Option<Bound<'py, PyAny>> {
        self.strings.get(self.tokens.string()?).map(Bound::into_any)
    }

    fn object(&mut self, depth: usize) -> Option<Bound<'py, PyAny>> {
        let dict = PyDict::new(self.strings.py);
        self.members("{", "}", |reader| {
            let key = reader.string()?;
            reader.tokens.take(":")?;
            dict.set_item(key, reader.value(depth)?).ok()
        })?;
        Some(dict.into_any())
    }

    fn array(&mut self, depth: usize) -> Option<Bound<'py, PyAny>> {
        let list = PyList::empty(self.strings.py);
        self.members("[", "]", |reader| list.append(reader.value(depth)?).ok())?;
        Some(list.into_any())
    }

    #[inline(always)]
    fn members(
        &mut self,
        opener: &str,
        closer: &str,
        mut read: impl FnMut(&mut Self) -> Option<()>,
    ) -> Option<()> {
        self.tokens.take(opener)?;
        if self.tokens.take(closer).is_some() {
            return Some(());
        }
        loop {
            read(self)?;
            if self.tokens.take(",").is_none() {
                return self.tokens.take(closer);
            }
        }
    }
}

fn number<'py>(py: Python<'py>, text: &str) -> Option<Bound<'py, PyAny>> {
    if let Ok(small) = text.parse::<i64>() {
        Some(PyInt::new(py, small).into_any())
    } else if text.contains(['.', 'e', 'E']) {
        Some(PyFloat::new(py, text.parse().ok()?).into_any())
    } else {
        py.get_type::<PyInt>().call1((text,)).ok()
    }
}

/// The short strings of one text, such as its keys, so that each is made and hashed only once.
struct ShortStrings<'py> {
    py: Python<'py>,
    slots: Vec<Option<(u128, Bound<'py, PyString>)>>,
}

impl<'py> ShortStrings<'py> {
    const SLOTS: usize = 256;
    /// In a shorter text, too few strings come twice.
    const WORTH_IT_FROM: usize = 2048;

    #[inline(always)]
    fn get(&mut self, text: &[u8]) -> Option<Bound<'py, PyString>> {
        let new = || PyString::from_bytes(self.py, text).ok();
        let Some(key) = Self::key_of(text).filter(|_| !self.slots.is_empty()) else { return new() };
        let hash = (key as u64 ^ (key >> 64) as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 56;
        match &mut self.slots[hash as usize] {
            Some((known, string)) if *known == key => Some(string.clone()),
            slot => Some(slot.insert((key, new()?)).1.clone()),
        }
    }

    /// The bytes and the length of a string that is short enough, as one number.
    #[inline(always)]
    fn key_of(text: &[u8]) -> Option<u128> {
        let mut key = [0; 16];
        key[..15].get_mut(..text.len())?.copy_from_slice(text);
        key[15] = text.len() as u8;
        Some(u128::from_le_bytes(key))
    }
}

/// Compact JSON on one line. `write_other(value)` gives the JSON of anything that is not a plain
/// dict, list, string, number, bool or None.
#[pyfunction]
pub fn write_json<'py>(
    value: &Bound<'py, PyAny>,
    write_other: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyBytes>> {
    let mut writer = Writer { out: Vec::with_capacity(512), write_other };
    writer.value(value, 0)?;
    Ok(PyBytes::new(value.py(), &writer.out))
}

struct Writer<'a, 'py> {
    out: Vec<u8>,
    write_other: &'a Bound<'py, PyAny>,
}

impl<'py> Writer<'_, 'py> {
    fn value(&mut self, value: &Bound<'py, PyAny>, depth: usize) -> PyResult<()> {
        if let Ok(text) = value.cast_exact::<PyString>() {
            return self.string(text);
        } else if depth > MAX_WRITTEN_DEPTH {
            return Err(PyValueError::new_err("the value is nested too deeply, or holds itself"));
        } else if let Ok(dict) = value.cast_exact::<PyDict>() {
            return self.object(dict, depth);
        } else if let Ok(list) = value.cast_exact::<PyList>() {
            self.out.push(b'[');
            for item in list {
                self.value(&item, depth + 1)?;
                self.out.push(b',');
            }
            self.close(b']');
        } else if value.is_none() {
            self.out.extend_from_slice(b"null");
        } else if let Ok(flag) = value.cast_exact::<PyBool>() {
            self.out.extend_from_slice(if flag.is_true() { b"true" } else { b"false" });
        } else if is_finite_number(value) {
            self.out.extend_from_slice(value.repr()?.to_str()?.as_bytes());
        } else {
            return self.other(value);
        }
        Ok(())
    }

    fn object(&mut self, dict: &Bound<'py, PyDict>, depth: usize) -> PyResult<()> {
        let start = self.out.len();
        self.out.push(b'{');
        for (key, value) in dict {
            let Ok(key) = key.cast_exact::<PyString>() else {
                self.out.truncate(start);
                return self.other(dict);
            };
            self.string(key)?;
            self.out.push(b':');
            self.value(&value, depth + 1)?;
            self.out.push(b',');
        }
        self.close(b'}');
        Ok(())
    }

    /// Ends a container, in place of the comma after its last member.
    #[inline]
    fn close(&mut self, closer: u8) {
        self.out.pop_if(|last| *last == b',');
        self.out.push(closer);
    }

    #[inline]
    fn string(&mut self, text: &Bound<'py, PyString>) -> PyResult<()> {
        // UTF-8 cannot hold a lone surrogate, but an escape can.
        let Ok(utf8) = text.to_str() else { return self.other(text) };
        write_json_string(utf8.as_bytes(), &mut self.out);
        Ok(())
    }

    #[cold]
    fn other(&mut self, value: &Bound<'py, PyAny>) -> PyResult<()> {
        let json = self.write_other.call1((value,))?;
        self.out.extend_from_slice(json.cast::<PyBytes>()?.as_bytes());
        Ok(())
    }
}

fn is_finite_number(value: &Bound<'_, PyAny>) -> bool {
    value.is_exact_instance_of::<PyInt>()
        || value.cast_exact::<PyFloat>().is_ok_and(|float| float.value().is_finite())
}

/// A copy of `value` that shares no dict or list with it. `copy_other(value)` gives the copy of
/// anything that is not a plain dict, list, string, number, bool or None.
#[pyfunction]
pub fn copy_json<'py>(
    value: Bound<'py, PyAny>,
    copy_other: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyAny>> {
    Ok(copy(&value, copy_other, 0)?.unwrap_or(value))
}

/// The copy, or None if `value` cannot be changed and so needs none.
#[inline]
fn copy<'py>(
    value: &Bound<'py, PyAny>,
    copy_other: &Bound<'py, PyAny>,
    depth: usize,
) -> PyResult<Option<Bound<'py, PyAny>>> {
    let is_scalar = value.is_exact_instance_of::<PyString>()
        || value.is_none()
        || value.is_exact_instance_of::<PyInt>()
        || value.is_exact_instance_of::<PyBool>()
        || value.is_exact_instance_of::<PyFloat>();
    if is_scalar { Ok(None) } else { copy_container(value, copy_other, depth).map(Some) }
}

fn copy_container<'py>(
    value: &Bound<'py, PyAny>,
    copy_other: &Bound<'py, PyAny>,
    depth: usize,
) -> PyResult<Bound<'py, PyAny>> {
    if depth > MAX_WRITTEN_DEPTH {
        Err(PyRecursionError::new_err("the value is nested too deeply, or holds itself"))
    } else if let Ok(dict) = value.cast_exact::<PyDict>() {
        let copied = dict.copy()?;
        for (key, member) in &copied {
            if let Some(member) = copy(&member, copy_other, depth + 1)? {
                copied.set_item(key, member)?;
            }
        }
        Ok(copied.into_any())
    } else if let Ok(list) = value.cast_exact::<PyList>() {
        let copied = list.get_slice(0, list.len());
        for (index, item) in copied.iter().enumerate() {
            if let Some(item) = copy(&item, copy_other, depth + 1)? {
                copied.set_item(index, item)?;
            }
        }
        Ok(copied.into_any())
    } else {
        copy_other.call1((value,))
    }
}
