//! How much text may be read again after candidates fail.
//!
//! Never rereading loses a real call behind a broken one; always rereading is quadratic.

/// With this factor no byte is read more than five times on average.
const FACTOR: usize = 4;

#[derive(Default)]
pub struct Replay {
    spent: usize,
    furthest: usize,
}

impl Replay {
    /// Whether the text from `start` to `reached` may be read again. If so, it is charged.
    pub fn allows(&mut self, start: usize, reached: usize) -> bool {
        self.furthest = self.furthest.max(reached);
        let spent = self.spent + (reached - start);
        let allowed = spent <= self.furthest.saturating_mul(FACTOR);
        if allowed {
            self.spent = spent;
        }
        allowed
    }
}
