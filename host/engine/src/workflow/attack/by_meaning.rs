//! The attacker that compares sentence vectors. A person scores what their nearest passage does.

use anyhow::{Result, ensure};
use leakmeter_protocol::linking::{MASK, OwnRank};
use leakmeter_protocol::tasks::rewrite::similarity::cosine;
use leakmeter_protocol::text::is_word_char;
use rayon::prelude::*;

use super::background::{Background, Owner};
use crate::judging::Encoder;

/// Few enough for an encoder's window.
const WORDS_OF_A_PASSAGE: usize = 150;
/// Every record is set against every passage.
const MOST_COMPARISONS: usize = 1_000_000_000;

fn passages(text: &str) -> Vec<String> {
    let words = Vec::from_iter(
        text.split(|c: char| c.is_whitespace() || c == MASK).filter(|word| word.contains(is_word_char)),
    );
    words.chunks(WORDS_OF_A_PASSAGE).map(|some| some.join(" ")).collect()
}

/// The vectors of one text's passages.
type Vectors = Vec<Vec<f32>>;

fn nearest(record: &Vectors, held: &Vectors) -> f32 {
    let cosines = record.iter().flat_map(|own| held.iter().filter_map(|other| cosine(own, other)));
    cosines.fold(-1.0, f64::max) as f32
}

/// For each version, each record's credit.
pub fn credits(
    encoder: &Encoder,
    background: &Background,
    owners: &[Owner],
    versions: &[Vec<&str>],
) -> Result<Vec<Vec<f32>>> {
    let of_background = Vec::from_iter(background.texts.iter().flatten().map(|text| passages(text)));
    let of_records = Vec::from_iter(versions.iter().flatten().map(|text| passages(text)));
    let count = |texts: &[Vec<String>]| texts.iter().map(Vec::len).sum::<usize>();
    ensure!(
        count(&of_background) * count(&of_records) <= MOST_COMPARISONS,
        "the encoder would compare over a billion pairs of passages, which is the limit. Leave out --encoder, or attack fewer records"
    );

    let all = || of_background.iter().chain(&of_records);
    let mut vectors =
        encoder.sentence_vectors(&Vec::from_iter(all().flatten().map(String::as_str)))?.into_iter();
    let by_text: Vec<Vectors> = all().map(|own| vectors.by_ref().take(own.len()).collect()).collect();
    let (held, records) = by_text.split_at(of_background.len());
    let places = background
        .texts
        .iter()
        .enumerate()
        .flat_map(|(person, texts)| (0..texts.len()).map(move |place| (person, place)));
    let held: Vec<((usize, usize), &Vectors)> = places.zip(held).collect();

    let credit = |(record, owner): (&Vectors, &Owner)| {
        let mut scores = vec![-1.0f32; background.texts.len()];
        for &((person, place), vectors) in &held {
            if background.holds(person, place, owner.round) {
                scores[person] = scores[person].max(nearest(record, vectors));
            }
        }
        let own = scores.swap_remove(owner.person);
        let mut rank = OwnRank::default();
        scores.into_iter().for_each(|other| rank.meet(own, other));
        rank.credit()
    };
    Ok(records
        .chunks(owners.len())
        .map(|version| version.par_iter().zip(owners).map(credit).collect())
        .collect())
}
