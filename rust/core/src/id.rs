//! Call ids: `call_` and a UUIDv7.

use std::cell::RefCell;
use std::hash::{BuildHasher, RandomState};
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
/// `RandomState` has keys from the operating system that differ from use to use, but `fork` copies
/// them. With the process and the nanosecond in the seed, two workers still share no id.
pub struct IdSource {
    millis: u64,
    generators: [fastrand::Rng; 2],
}

impl IdSource {
    pub fn seeded() -> Self {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        let moment = u64::from(process_id()) << 32 | u64::from(now.subsec_nanos());
        let seeded = |_| fastrand::Rng::with_seed(RandomState::new().hash_one(moment));
        Self { millis: now.as_millis() as u64, generators: std::array::from_fn(seeded) }
    }

    pub fn next_id(&mut self) -> CallId {
        let [[a, b, c, d, e, ..], [f, g, h, i, j, ..]] =
            self.generators.each_mut().map(|generator| generator.u64(..).to_le_bytes());
        let random = [a, b, c, d, e, f, g, h, i, j];
        CallId(Builder::from_unix_timestamp_millis(self.millis, &random).into_uuid())
    }
}

/// The system is asked only after a fork, since asking costs as much as the rest of an id.
fn process_id() -> u32 {
    thread_local! {
        static KNOWN: RefCell<(forkguard::Guard, u32)> =
            RefCell::new((forkguard::new(), std::process::id()));
    }
    KNOWN.with_borrow_mut(|(guard, id)| {
        if guard.detected_fork() {
            *id = std::process::id();
        }
        *id
    })
}
