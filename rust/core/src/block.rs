//! Tests sixteen bytes at once, for scans that stop too often for `memchr` to pay.

use wide::u8x16;

pub const BLOCK: usize = 16;

#[derive(Clone, Copy)]
pub struct Block(u8x16);

/// The bytes of a block that passed a test.
#[derive(Clone, Copy)]
pub struct Found(u8x16);

impl Block {
    #[inline(always)]
    pub fn new(bytes: &[u8; BLOCK]) -> Self {
        Self(u8x16::new(*bytes))
    }

    #[inline(always)]
    pub fn equal_to(self, byte: u8) -> Found {
        Found(self.0.cmp_eq(u8x16::splat(byte)))
    }

    #[inline(always)]
    pub fn at_most(self, byte: u8) -> Found {
        Found(self.0.cmp_eq(self.0.min(u8x16::splat(byte))))
    }
}

/// Whether `accepts` holds at any offset that `select` finds. `select` is shown each block of
/// `text`, and the block one byte further on. Zeros follow the text, and it must not find those.
#[inline(always)]
pub fn any_selected(
    text: &[u8],
    select: impl Fn(Block, Block) -> Found,
    mut accepts: impl FnMut(usize) -> bool,
) -> bool {
    let bits = |window: &[u8; BLOCK + 1]| {
        let ([first @ .., _], [_, second @ ..]) = (window, window);
        u64::from(select(Block::new(first), Block::new(second)).bits())
    };
    let (mut start, mut last) = (0, [0; BLOCK + 1]);
    while start < text.len() {
        let rest = &text[start..];
        // Four blocks at a time leave fewer branches to guess.
        let (mut found, length) = if let Some(four) = rest.first_chunk::<{ 4 * BLOCK + 1 }>() {
            let at = |offset: usize| four[offset..].first_chunk().map_or(0, bits) << offset;
            (at(0) | at(BLOCK) | at(2 * BLOCK) | at(3 * BLOCK), 4 * BLOCK)
        } else if let Some(window) = rest.first_chunk() {
            (bits(window), BLOCK)
        } else {
            last[..rest.len()].copy_from_slice(rest);
            (bits(&last), BLOCK)
        };
        while found != 0 {
            if accepts(start + found.trailing_zeros() as usize) {
                return true;
            }
            found &= found - 1;
        }
        start += length;
    }
    false
}

impl Found {
    /// One bit for each byte, the first lowest.
    #[inline(always)]
    pub fn bits(self) -> u32 {
        self.0.move_mask() as u32
    }
}

impl std::ops::BitOr for Found {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl std::ops::BitAnd for Found {
    type Output = Self;

    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}
