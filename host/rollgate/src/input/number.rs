//! Whole numbers in any decimal notation, read exactly: a float would round a large term.

use super::error::{Malformed, quote};
use std::ops::RangeInclusive;

enum NotWhole {
    NotANumber,
    Fraction,
    OutOfRange,
}

/// Reads a whole number in any decimal notation, such as `200`, `200.0` or `2e+02`, without rounding.
///
/// # Errors
/// If the text is no number, has a fraction, or is outside `range`.
pub fn parse_whole(text: &str, range: RangeInclusive<i128>) -> Result<i128, Malformed> {
    let problem = match exact(text) {
        Ok(number) if range.contains(&number) => return Ok(number),
        Ok(_) | Err(NotWhole::OutOfRange) => format!("is out of range ({} to {})", range.start(), range.end()),
        Err(NotWhole::Fraction) => "has a fraction, and a whole number is needed".into(),
        Err(NotWhole::NotANumber) => "is not a whole number".into(),
    };
    Err(Malformed::new(format!("{} {problem}", quote(text))))
}

pub fn is_zero(text: &str) -> bool {
    matches!(exact(text), Ok(0))
}

/// `25` for `25%`, and none for text with no percent sign.
pub fn strip_percent_sign(text: &str) -> Option<&str> {
    text.strip_suffix('%').map(str::trim_end)
}

fn exact(text: &str) -> Result<i128, NotWhole> {
    if let Ok(number) = text.parse() {
        return Ok(number);
    }
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let exponent: i64 = exponent.parse().map_err(|_| NotWhole::NotANumber)?;
    let unsigned = mantissa.strip_prefix(['-', '+']).unwrap_or(mantissa);
    let (integer, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let digits = [integer, fraction].concat();
    if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(NotWhole::NotANumber);
    }

    // The number is `significant` times ten to the power of `scale`.
    let significant = digits.trim_end_matches('0');
    if significant.is_empty() {
        return Ok(0);
    }
    let trailing_zeros = digits.len() - significant.len();
    let scale = exponent.saturating_add(trailing_zeros as i64 - fraction.len() as i64);
    if scale < 0 {
        return Err(NotWhole::Fraction);
    }
    let magnitude = scaled(significant, scale).ok_or(NotWhole::OutOfRange)?;
    Ok(if mantissa.starts_with('-') { -magnitude } else { magnitude })
}

fn scaled(digits: &str, scale: i64) -> Option<i128> {
    let power = 10_i128.checked_pow(scale.try_into().ok()?)?;
    digits.parse::<i128>().ok()?.checked_mul(power)
}
