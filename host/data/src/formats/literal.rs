//! Lists and objects stored in a string, as JSON or as Python prints them.

use std::iter::Peekable;
use std::str::Chars;

use serde_json::Value;

const MOST_DEPTH: usize = 128;

pub fn parse(text: &str) -> Option<Value> {
    serde_json::from_str(text).ok().or_else(|| {
        let mut chars = text.chars().peekable();
        value(&mut chars, 0).filter(|_| chars.all(char::is_whitespace))
    })
}

fn peek(chars: &mut Peekable<Chars>) -> Option<char> {
    while chars.next_if(|c| c.is_whitespace()).is_some() {}
    chars.peek().copied()
}

fn value(chars: &mut Peekable<Chars>, depth: usize) -> Option<Value> {
    let open = peek(chars).filter(|_| depth < MOST_DEPTH)?;
    let close = match open {
        '\'' | '"' => return string(chars).map(Value::String),
        '[' => ']',
        '(' => ')',
        '{' => '}',
        _ => {
            let word: String =
                std::iter::from_fn(|| chars.next_if(|c| c.is_ascii_alphanumeric() || "+-._".contains(*c)))
                    .collect();
            return match word.as_str() {
                "None" | "nan" => Some(Value::Null),
                "True" | "False" => Some(Value::Bool(word == "True")),
                // NumPy 2 prints a scalar as `np.float32(0.5)`.
                kind if kind.starts_with("np.") => value(chars, depth + 1)?.get(0).cloned(),
                number => number.parse().ok().map(Value::Number),
            };
        }
    };
    chars.next();
    let mut items = Vec::new();
    let mut pairs = serde_json::Map::new();
    while peek(chars)? != close {
        let item = value(chars, depth + 1)?;
        if open == '{' {
            peek(chars).and_then(|_| chars.next_if_eq(&':'))?;
            pairs.insert(item.as_str()?.into(), value(chars, depth + 1)?);
        } else {
            items.push(item);
        }
        // NumPy prints its arrays without commas.
        peek(chars).and_then(|_| chars.next_if_eq(&','));
    }
    chars.next();
    Some(if open == '{' { pairs.into() } else { items.into() })
}

fn string(chars: &mut Peekable<Chars>) -> Option<String> {
    let quote = chars.next()?;
    let mut text = String::new();
    loop {
        let c = chars.next()?;
        if c == quote {
            return Some(text);
        }
        let escape = if c == '\\' { chars.next()? } else { '\0' };
        let mut code = |digits| {
            char::from_u32(u32::from_str_radix(&chars.by_ref().take(digits).collect::<String>(), 16).ok()?)
        };
        match escape {
            '\0' => text.push(c),
            'n' => text.push('\n'),
            'r' => text.push('\r'),
            't' => text.push('\t'),
            'x' => text.push(code(2)?),
            'u' => text.push(code(4)?),
            'U' => text.push(code(8)?),
            '\\' | '\'' | '"' => text.push(escape),
            _ => text.extend([c, escape]),
        }
    }
}
