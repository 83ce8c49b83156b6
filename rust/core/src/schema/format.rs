//! The nine values of `format` that OpenAI's strict mode enforces. Any other is only a hint.

use std::net::{Ipv4Addr, Ipv6Addr};
use std::ops::RangeInclusive;

#[derive(Debug)]
pub struct Format {
    pub name: &'static str,
    /// A value that fits, which tells a model more than the name does.
    pub example: &'static str,
    test: fn(&str) -> bool,
}

static FORMATS: [Format; 9] = [
    Format { name: "date-time", example: "2025-01-31T09:30:00Z", test: is_date_time },
    Format { name: "date", example: "2025-01-31", test: is_date },
    Format { name: "time", example: "09:30:00Z", test: is_time },
    Format { name: "duration", example: "P1DT2H", test: is_duration },
    Format { name: "email", example: "name@example.com", test: is_email },
    Format { name: "hostname", example: "www.example.com", test: is_hostname },
    Format { name: "ipv4", example: "192.0.2.1", test: is_ipv4 },
    Format { name: "ipv6", example: "2001:db8::1", test: is_ipv6 },
    Format { name: "uuid", example: "123e4567-e89b-12d3-a456-426614174000", test: is_uuid },
];

impl Format {
    pub fn named(name: &[u8]) -> Option<&'static Self> {
        FORMATS.iter().find(|format| format.name.as_bytes() == name)
    }

    pub fn allows(&self, text: &[u8]) -> bool {
        std::str::from_utf8(text).is_ok_and(|text| text.is_ascii() && (self.test)(text))
    }
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The number that `text` spells in exactly `width` digits, if it is in `range`.
fn field(text: &str, width: usize, range: RangeInclusive<u32>) -> Option<u32> {
    text.parse()
        .ok()
        .filter(|number| text.len() == width && is_digits(text) && range.contains(number))
}

fn is_date_time(text: &str) -> bool {
    text.split_once(['T', 't']).is_some_and(|(date, time)| is_date(date) && is_time(time))
}

/// RFC 3339's `full-date`.
fn is_date(text: &str) -> bool {
    let day = || {
        let mut parts = text.splitn(3, '-');
        let year = field(parts.next()?, 4, 0..=9999)?;
        let days = match field(parts.next()?, 2, 1..=12)? {
            2 if year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) => 29,
            2 => 28,
            4 | 6 | 9 | 11 => 30,
            _ => 31,
        };
        field(parts.next()?, 2, 1..=days)
    };
    day().is_some()
}

/// RFC 3339's `full-time`, which must have an offset.
fn is_time(text: &str) -> bool {
    const DAY: u32 = 24 * 60;
    let minutes = |text: &str| {
        let (hours, minutes) = text.split_once(':')?;
        Some(field(hours, 2, 0..=23)? * 60 + field(minutes, 2, 0..=59)?)
    };
    let second = || {
        let (time, offset) = text.split_at(text.find(['Z', 'z', '+', '-'])?);
        let to_utc = match offset.split_at(1) {
            ("Z" | "z", "") => 0,
            ("+", offset) => DAY - minutes(offset)?,
            ("-", offset) => minutes(offset)?,
            _ => return None,
        };
        let (whole, fraction) = time.split_once('.').unwrap_or((time, "0"));
        let (clock, seconds) = whole.rsplit_once(':').filter(|_| is_digits(fraction))?;
        let may_leap = (minutes(clock)? + to_utc) % DAY == DAY - 1;
        field(seconds, 2, 0..=if may_leap { 60 } else { 59 })
    };
    second().is_some()
}

/// RFC 3339's `duration`, which has whole units and skips none between two that it has.
fn is_duration(text: &str) -> bool {
    // Whether `text` is one or more numbers, each followed by the next of `units`.
    let has_units = |text: &str, units: &str| {
        let is_amount = |part: &str| is_digits(&part[..part.len() - 1]);
        text.ends_with(char::is_alphabetic)
            && text.split_inclusive(char::is_alphabetic).all(is_amount)
            && units.contains(&text.replace(|c: char| c.is_ascii_digit(), ""))
    };
    text.strip_prefix('P').is_some_and(|amounts| match amounts.split_once('T') {
        Some((date, time)) => (date.is_empty() || has_units(date, "YMD")) && has_units(time, "HMS"),
        None => has_units(amounts, "YMD") || has_units(amounts, "W"),
    })
}

/// RFC 5321's `Mailbox`.
fn is_email(text: &str) -> bool {
    let Some((local, domain)) = text.rsplit_once('@') else { return false };
    let in_atom = |c: char| c.is_ascii_alphanumeric() || "!#$%&'*+-/=?^_`{|}~".contains(c);
    let is_local = match local.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(quoted) => !quoted.contains(char::is_control),
        None => local.split('.').all(|atom| !atom.is_empty() && atom.chars().all(in_atom)),
    };
    let is_domain = match domain.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        Some(address) => address.strip_prefix("IPv6:").map_or(is_ipv4(address), is_ipv6),
        None => is_hostname(domain),
    };
    is_local && is_domain
}

/// RFC 1123's host name.
fn is_hostname(text: &str) -> bool {
    let is_label = |label: &str| {
        (1..=63).contains(&label.len())
            && label.trim_matches('-') == label
            && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    text.len() <= 253 && text.split('.').all(is_label)
}

fn is_ipv4(text: &str) -> bool {
    text.parse::<Ipv4Addr>().is_ok()
}

fn is_ipv6(text: &str) -> bool {
    text.parse::<Ipv6Addr>().is_ok()
}

fn is_uuid(text: &str) -> bool {
    text.parse::<uuid::fmt::Hyphenated>().is_ok()
}
