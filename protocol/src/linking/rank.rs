//! Where a record's own person ranks among all.

/// Scores that differ by less than this share are tied. Rounding alone moves them less.
const TIE: f32 = 1e-5;

/// Where a record's own person stands among the others.
#[derive(Clone, Copy, Debug, Default)]
pub struct OwnRank {
    pub(super) is_beaten: bool,
    ties: u32,
}

impl OwnRank {
    /// The least score that ties with `own`.
    pub(super) fn least_tie(own: f32) -> f32 {
        own - TIE * own.abs()
    }

    /// Takes in one other person's score.
    #[inline]
    pub fn meet(&mut self, own: f32, other: f32) {
        if other > own + TIE * own.abs() {
            self.is_beaten = true;
        } else if other >= Self::least_tie(own) {
            self.ties += 1;
        }
    }

    /// The chance that the attacker names the right person. Among those who tie, it guesses.
    pub fn credit(self) -> f32 {
        if self.is_beaten { 0.0 } else { 1.0 / (self.ties + 1) as f32 }
    }
}
