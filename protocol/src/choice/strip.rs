//! Counts, 64 bits at a time, the items that a union of contenders hides.
//!
//! An item, such as a value, has one bit for each of its pieces and a spare bit after them. It is
//! hidden if every piece is masked by some member. Adding 1 at its first bit then carries through all
//! its pieces, and sets the spare bit.

use super::MOST_MEMBERS;

const WORD: usize = u64::BITS as usize;

/// Places among the contenders.
pub type Shortlist = Vec<u16>;
/// The contenders of a union. A smaller one repeats its first.
pub type Members = [u16; MOST_MEMBERS];

#[derive(Clone, Copy, Default)]
struct ItemBits {
    first: u64,
    spare: u64,
}

#[derive(Clone, Copy, Default)]
struct ContenderBits {
    masked: u64,
    /// The first piece of each item in a document that it failed on, where a union masks nothing.
    failed: u64,
}

pub struct Strip {
    bits: usize,
    items: Vec<ItemBits>,
    contenders: Vec<Vec<ContenderBits>>,
}

impl Strip {
    pub fn new(contenders: usize) -> Self {
        Self { bits: 0, items: Vec::new(), contenders: vec![Vec::new(); contenders] }
    }

    /// Adds an item from the contenders that mask each of its pieces. Returns the place of its spare bit.
    pub fn add(&mut self, pieces: &[Shortlist], failed: &Shortlist) -> usize {
        let first = self.bits;
        let spare = first + pieces.len();
        self.bits = spare + 1;
        let words = self.bits.div_ceil(WORD);
        if words > self.items.len() {
            self.items.resize(words, ItemBits::default());
            self.contenders.iter_mut().for_each(|own| own.resize(words, ContenderBits::default()));
        }

        self.items[first / WORD].first |= 1 << (first % WORD);
        self.items[spare / WORD].spare |= 1 << (spare % WORD);
        for (bit, masking) in (first..).zip(pieces) {
            for &contender in masking {
                self.contenders[usize::from(contender)][bit / WORD].masked |= 1 << (bit % WORD);
            }
        }
        for &contender in failed {
            self.contenders[usize::from(contender)][first / WORD].failed |= 1 << (first % WORD);
        }
        spare
    }

    /// How long one count takes, in words.
    pub fn work(&self) -> usize {
        self.items.len()
    }

    /// Word by word, the spare bits of the items that are hidden.
    fn hidden_bits(&self, members: Members) -> impl Iterator<Item = u64> {
        let [a, b, c] = members.map(|member| &self.contenders[usize::from(member)]);
        let mut carry = false;
        self.items.iter().zip(a).zip(b).zip(c).map(move |(((items, a), b), c)| {
            let masked = (a.masked | b.masked | c.masked) & !(a.failed | b.failed | c.failed);
            let (sum, carried) = masked.carrying_add(items.first, carry);
            carry = carried;
            sum & items.spare
        })
    }

    pub fn count_hidden(&self, members: Members) -> u64 {
        self.hidden_bits(members).map(|bits| u64::from(bits.count_ones())).sum()
    }

    /// Calls `each` with the spare bit of every item that `members` hide and `others` do not.
    pub fn each_hidden_only_by(&self, members: Members, others: Members, mut each: impl FnMut(usize)) {
        for (word, (own, other)) in self.hidden_bits(members).zip(self.hidden_bits(others)).enumerate() {
            let mut bits = own & !other;
            while bits != 0 {
                each(word * WORD + bits.trailing_zeros() as usize);
                bits &= bits - 1;
            }
        }
    }
}
