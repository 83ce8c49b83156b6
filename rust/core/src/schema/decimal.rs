//! Exact arithmetic on JSON numbers. A float cannot tell 2^64 from 2^64 + 1, and does not find 0.3
//! a multiple of 0.1.

use std::cmp::Ordering;

/// The number `digits` × 10^`exponent`. Equal numbers have equal fields.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Decimal {
    is_negative: bool,
    /// ASCII digits, with no zero at either end. Zero itself has none.
    digits: Vec<u8>,
    exponent: i64,
}

impl Decimal {
    /// `token` is a JSON number.
    pub fn parse(token: &[u8]) -> Self {
        // Exponents stop growing here, so that sums of them cannot overflow.
        const LARGEST_EXPONENT: i64 = i64::MAX / 100;
        let mut parts = token.split(|byte| b"eE".contains(byte));
        let (mantissa, power) = (parts.next().unwrap_or(b""), parts.next().unwrap_or(b""));
        let append =
            |sum: i64, digit: u8| (sum * 10 + i64::from(digit - b'0')).min(LARGEST_EXPONENT);
        let magnitude = digits_of(power).fold(0, append);
        let power = if power.starts_with(b"-") { -magnitude } else { magnitude };
        let decimals = mantissa.iter().rev().position(|&byte| byte == b'.').unwrap_or(0);

        let mut digits: Vec<u8> = digits_of(mantissa).skip_while(|&digit| digit == b'0').collect();
        let zeros = digits.iter().rev().take_while(|&&digit| digit == b'0').count();
        digits.truncate(digits.len() - zeros);
        if digits.is_empty() {
            return Self::default();
        }
        let exponent = power - decimals as i64 + zeros as i64;
        Self { is_negative: mantissa.starts_with(b"-"), digits, exponent }
    }

    pub fn is_integer(&self) -> bool {
        self.exponent >= 0
    }

    pub fn is_positive(&self) -> bool {
        self.sign() > 0
    }

    /// This as a number of things, if it is whole and not negative. A huge one saturates.
    pub fn as_count(&self) -> Option<usize> {
        let append = |sum: usize, digit: u8| sum.saturating_mul(10).saturating_add(digit.into());
        (self.is_integer() && !self.is_negative)
            .then(|| self.digits_and_zeros(self.exponent).fold(0, append))
    }

    /// This in digits alone, if it is whole and that takes no more than 64 added zeros.
    pub fn integer_text(&self) -> Option<Vec<u8>> {
        let zeros = usize::try_from(self.exponent).ok().filter(|&zeros| zeros <= 64)?;
        let sign: &[u8] = if self.is_negative { b"-" } else { b"" };
        let zeros = vec![b'0'; if self.digits.is_empty() { 1 } else { zeros }];
        Some([sign, &self.digits, &zeros].concat())
    }

    /// `None` if `divisor`, which is positive, has more than 37 significant digits.
    pub fn is_multiple_of(&self, divisor: &Self) -> Option<bool> {
        let append = |sum: u128, digit: u8| sum * 10 + u128::from(digit);
        let modulus =
            (divisor.digits.len() <= 37).then(|| divisor.digits_and_zeros(0).fold(0, append))?;
        let shift = self.exponent - divisor.exponent;
        let remainder =
            self.digits_and_zeros(shift).fold(0, |sum, digit| append(sum, digit) % modulus);
        Some(self.digits.is_empty() || shift >= 0 && remainder == 0)
    }

    /// The values of the digits, and then of `zeros` zeros. More than 128 of those would add no
    /// factor that a 128-bit number has.
    fn digits_and_zeros(&self, zeros: i64) -> impl Iterator<Item = u8> {
        let zeros = std::iter::repeat_n(0, zeros.clamp(0, 128) as usize);
        self.digits.iter().map(|digit| digit - b'0').chain(zeros)
    }

    fn sign(&self) -> i8 {
        if self.is_negative { -1 } else { i8::from(!self.digits.is_empty()) }
    }

    /// A key that sorts numbers other than zero by their absolute value.
    fn magnitude(&self) -> (i64, &[u8]) {
        (self.exponent + self.digits.len() as i64, &self.digits)
    }
}

fn digits_of(text: &[u8]) -> impl Iterator<Item = u8> {
    text.iter().copied().filter(u8::is_ascii_digit)
}

impl Ord for Decimal {
    fn cmp(&self, other: &Self) -> Ordering {
        let by_magnitude = self.magnitude().cmp(&other.magnitude());
        let within_sign = if self.is_negative { by_magnitude.reverse() } else { by_magnitude };
        self.sign().cmp(&other.sign()).then(within_sign)
    }
}

impl PartialOrd for Decimal {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
