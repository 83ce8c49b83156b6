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
    let (mut start, mut last) = (0, [0; BLOCK + 1]);
    while start < text.len() {
        let window = match text[start..].first_chunk() {
            Some(window) => window,
            None => {
                last[..text.len() - start].copy_from_slice(&text[start..]);
                &last
            }
        };
        let ([first @ .., _], [_, second @ ..]): (&[u8; BLOCK + 1], _) = (window, window);
        if select(Block::new(first), Block::new(second)).offsets().any(|at| accepts(start + at)) {
            return true;
        }
        start += BLOCK;
    }
    false
}

impl Found {
    /// One bit for each byte, the first lowest.
    #[inline(always)]
    pub fn bits(self) -> u32 {
        self.0.move_mask() as u32
    }

    #[inline(always)]
    pub fn offsets(self) -> impl Iterator<Item = usize> {
        let mut bits = self.bits();
        std::iter::from_fn(move || {
            let offset = (bits != 0).then(|| bits.trailing_zeros() as usize);
            bits &= bits.wrapping_sub(1);
            offset
        })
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
