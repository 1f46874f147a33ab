//! Single values, as JSON, spreadsheets, R and Python write them.

use std::borrow::Cow;

use serde_json::Value;

use super::literal;

/// A string, or a number as the string that it stands for: spreadsheets turn 7 into 7.0.
pub fn scalar(value: &Value) -> Option<Cow<'_, str>> {
    match value {
        Value::String(text) => Some(text.into()),
        Value::Number(number) => Some(number.to_string().trim_end_matches(".0").to_owned().into()),
        _ => None,
    }
}

/// `7.0` and `7,0` are whole. `7,000` may be seven or seven thousand, so it is not.
pub fn whole_number(value: &Value) -> Option<i64> {
    match value {
        Value::Number(number) => number
            .as_i64()
            .or_else(|| number.as_f64().filter(|real| real.fract() == 0.0).map(|real| real as i64)),
        Value::String(written) if written.contains(['e', 'E']) => whole_number(&number(value)?.into()),
        Value::String(written) => {
            let written = written.trim();
            let (whole, decimals) = written.split_once(['.', ',']).unwrap_or((written, ""));
            whole.parse().ok().filter(|_| decimals.len() != 3 && decimals.bytes().all(|digit| digit == b'0'))
        }
        _ => None,
    }
}

/// Also with a decimal comma, or in per cent.
pub fn number(value: &Value) -> Option<f64> {
    let Value::String(written) = value else { return value.as_f64() };
    let written = written.trim().replace(',', ".");
    let parsed = match written.strip_suffix('%') {
        Some(percent) => percent.trim_end().parse::<f64>().map(|percent| percent / 100.0),
        None => written.parse(),
    };
    parsed.ok().filter(|number| number.is_finite())
}

/// An empty cell.
pub fn is_blank(value: &Value) -> bool {
    const BLANKS: [&str; 8] = ["", "-", "na", "n/a", "#n/a", "nan", "none", "null"];
    match value {
        Value::String(word) => BLANKS.iter().any(|blank| word.trim().eq_ignore_ascii_case(blank)),
        other => other.is_null(),
    }
}

/// A language model puts its JSON into a Markdown block.
fn without_fence(stored: &str) -> &str {
    let block = stored.trim().strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    block.map_or(stored, |block| block.trim_start_matches(char::is_alphabetic)).trim()
}

/// Whether a string opens as a list or an object does.
pub fn looks_packed(stored: &str) -> bool {
    without_fence(stored).starts_with(['[', '{'])
}

/// The list or the object that a string holds. Any other value stays as it is.
pub fn unpacked(value: &Value) -> Cow<'_, Value> {
    let packed = value.as_str().filter(|stored| looks_packed(stored));
    packed.and_then(|stored| literal::parse(without_fence(stored))).map_or(Cow::Borrowed(value), Cow::Owned)
}
