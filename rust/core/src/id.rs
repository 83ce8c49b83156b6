//! Call ids: `call_` and a UUIDv7.

use std::time::{SystemTime, UNIX_EPOCH};

use uuid::{Builder, Uuid};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct CallId(Uuid);

impl CallId {
    const PREFIX: &[u8] = b"call_";
    const LENGTH: usize = Self::PREFIX.len() + uuid::fmt::Simple::LENGTH;

    /// ASCII, without the UUID's hyphens, because OpenAI's API takes at most 40 characters.
    pub fn text(self) -> [u8; Self::LENGTH] {
        let mut text = [0; Self::LENGTH];
        let (prefix, digits) = text.split_at_mut(Self::PREFIX.len());
        prefix.copy_from_slice(Self::PREFIX);
        self.0.simple().encode_lower(digits);
        text
    }
}

/// Makes the ids of one batch of calls.
///
/// Each batch is seeded by the operating system. A generator that lived longer would be copied by
/// `fork`, and two workers would hand out the same ids.
pub struct IdSource {
    millis: u64,
    generators: [fastrand::Rng; 2],
}

impl IdSource {
    pub fn seeded() -> Self {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        let mut seed = [0; 16];
        let seed = match getrandom::fill(&mut seed) {
            Ok(()) => u128::from_le_bytes(seed),
            Err(_) => now.as_nanos() << 64 | u128::from(std::process::id()),
        };
        let generators = [seed as u64, (seed >> 64) as u64].map(fastrand::Rng::with_seed);
        Self { millis: now.as_millis() as u64, generators }
    }

    pub fn next_id(&mut self) -> CallId {
        let mut random = [0; 10];
        for (half, generator) in random.chunks_mut(5).zip(&mut self.generators) {
            generator.fill(half);
        }
        CallId(Builder::from_unix_timestamp_millis(self.millis, &random).into_uuid())
    }
}
