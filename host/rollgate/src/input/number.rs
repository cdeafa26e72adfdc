//! Whole numbers in any decimal notation, read exactly: a float would round a large term.

pub enum NotWhole {
    NotANumber,
    Fraction,
    OutOfRange,
}

pub fn whole(text: &str) -> Result<i128, NotWhole> {
    if let Ok(number) = text.parse() {
        return Ok(number);
    }
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let unsigned = mantissa.strip_prefix(['-', '+']).unwrap_or(mantissa);
    let (integer, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let digits = [integer, fraction].concat();
    let exponent: i64 = exponent.parse().map_err(|_| NotWhole::NotANumber)?;
    if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(NotWhole::NotANumber);
    }
    let significant = digits.trim_end_matches('0');
    if significant.is_empty() {
        return Ok(0);
    }
    let scale = exponent.saturating_add((digits.len() - significant.len()) as i64 - fraction.len() as i64);
    if scale < 0 {
        return Err(NotWhole::Fraction);
    }
    let power = u32::try_from(scale).ok().and_then(|scale| 10_i128.checked_pow(scale));
    let magnitude = significant.parse::<i128>().ok().zip(power).and_then(|(digits, power)| digits.checked_mul(power));
    magnitude.map(|it| if mantissa.starts_with('-') { -it } else { it }).ok_or(NotWhole::OutOfRange)
}
