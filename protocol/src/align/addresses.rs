//! E-mail addresses. One that a tool invented has words in common with real ones by mere chance.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::tokens::Token;
use crate::text::{Text, is_unspaced};

/// Its groups are the mailbox, the domain's name and its ending.
pub static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"([\p{Latin}0-9._+-]+)@([A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)*)\.([A-Za-z]+)")
        .expect("a fixed pattern")
});

/// The first words of domains that are kept for examples, or that millions share.
const NOBODY_IN_PARTICULAR: [&str; 12] = [
    "example", "test", "domain", "email", "mail", "gmail", "yahoo", "hotmail", "outlook", "aol", "icloud",
    "gmx",
];

/// A mailbox that is only overwritten, as in `xxx@…` or `i**a@…`, invents nothing.
pub fn is_invented(text_before: &str, mailbox: &str) -> bool {
    let can_open = |c: char| c.is_whitespace() || is_unspaced(c) || "<([{\"':=,;|/、。：（「".contains(c);
    text_before.chars().next_back().is_none_or(can_open)
        && mailbox.contains(|c: char| c.is_alphanumeric() && !matches!(c, 'x' | 'X'))
}

/// An invented address, less the end that would stand there whatever it replaced.
pub fn telling_part<'a>(address: &Captures<'a>) -> &'a str {
    let (whole, [mailbox, name, ending]) = address.extract();
    let is_common = NOBODY_IN_PARTICULAR.iter().any(|common| name.eq_ignore_ascii_case(common));
    if is_common { mailbox } else { &whole[..whole.len() - ending.len()] }
}

/// In code points.
#[derive(Clone, Copy, PartialEq)]
pub struct Address {
    start: u32,
    pub mailbox_end: u32,
    end: u32,
}

/// Those of one text, in order.
pub struct Addresses(Vec<Address>);

impl Addresses {
    pub fn of(text: &Text) -> Self {
        let address = |found: regex::Match| {
            Some(Address {
                start: text.at_byte(found.start())?,
                mailbox_end: text.at_byte(found.start() + found.as_str().find('@')?)?,
                end: text.at_byte(found.end())?,
            })
        };
        Self(ADDRESS.find_iter(text.as_str()).filter_map(address).collect())
    }

    pub fn holding(&self, token: &Token) -> Option<Address> {
        let next = self.0.partition_point(|address| address.end <= token.start);
        self.0.get(next).copied().filter(|address| address.start <= token.start)
    }
}
