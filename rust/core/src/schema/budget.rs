//! Counts steps of work against an allowance. Nothing here reads a clock, so a limit trips at the
//! same place on every machine.

#[derive(Debug)]
pub struct Budget(usize);

#[derive(Debug, Clone, Copy)]
pub struct Exhausted;

impl Budget {
    pub fn new(steps: usize) -> Self {
        Self(steps)
    }

    /// The allowance for one pass over a call's arguments, which are `bytes` long.
    pub fn for_arguments(bytes: usize) -> Self {
        const FREE_STEPS: usize = 200_000;
        const STEPS_A_BYTE: usize = 64;
        Self(bytes.saturating_mul(STEPS_A_BYTE).saturating_add(FREE_STEPS))
    }

    /// A refusal takes nothing, so a smaller piece of work may still be afforded after it.
    pub fn spend(&mut self, steps: usize) -> Result<(), Exhausted> {
        self.0 = self.0.checked_sub(steps).ok_or(Exhausted)?;
        Ok(())
    }
}

/// The steps that it takes to compare, copy or scan `text`.
pub fn steps_for(text: &[u8]) -> usize {
    1 + text.len() / 8
}
