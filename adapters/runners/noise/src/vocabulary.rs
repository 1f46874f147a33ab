//! Word vectors, and the search for the words nearest to many points at once.

use std::collections::HashMap;
use std::io::BufRead;

use anyhow::{Context, Result, ensure};
use nalgebra::{DMatrix, DVector};

pub struct Vocabulary {
    words: Vec<String>,
    index: HashMap<String, usize>,
    /// One row a word, centred on their mean. Distances do not change, and sums lose less precision.
    vectors: DMatrix<f32>,
    half_norms: Vec<f32>,
}

impl Vocabulary {
    /// GloVe's text format: a word, then its numbers, with spaces between.
    pub fn parse(reader: impl BufRead) -> Result<Self> {
        let (mut words, mut numbers, mut dimension) = (Vec::new(), Vec::new(), 0);
        for (at, line) in reader.lines().enumerate() {
            let line = line?;
            let fields: Vec<&str> = line.trim_start_matches('\u{feff}').trim_end().split(' ').collect();
            let word2vec_header =
                at == 0 && fields.len() == 2 && fields.iter().all(|field| field.parse::<u64>().is_ok());
            if word2vec_header || fields == [""] {
                continue;
            }
            if dimension == 0 {
                dimension = fields.len() - 1;
            }
            let place = || format!("line {} of the vectors is not a word and {dimension} numbers", at + 1);
            ensure!(dimension > 0 && fields.len() > dimension, place());
            // A few of GloVe's own words hold spaces.
            let (word, vector) = fields.split_at(fields.len() - dimension);
            for field in vector {
                numbers
                    .push(field.parse::<f32>().ok().filter(|number| number.is_finite()).with_context(place)?);
            }
            words.push(word.join("_"));
        }
        ensure!(words.len() >= 2, "the vectors hold fewer than two words");
        let mut vectors = DMatrix::from_vec(dimension, words.len(), numbers);
        let mean = vectors.column_mean();
        vectors.column_iter_mut().for_each(|mut vector| vector -= &mean);
        let half_norms = vectors.column_iter().map(|vector| vector.norm_squared() / 2.0).collect();
        Ok(Self {
            index: words.iter().cloned().zip(0..).collect(),
            words,
            vectors: vectors.transpose(),
            half_norms,
        })
    }

    pub fn dimension(&self) -> usize {
        self.vectors.ncols()
    }

    pub fn word(&self, index: usize) -> &str {
        &self.words[index]
    }

    /// An unknown word starts from the vocabulary's centre: it is replaced, never passed through.
    pub fn vector(&self, word: &str) -> DVector<f32> {
        let lower = word.to_lowercase();
        let known = [word, &lower, lower.trim_matches(|c: char| !c.is_alphanumeric())]
            .into_iter()
            .find_map(|form| self.index.get(form));
        known.map_or_else(|| DVector::zeros(self.dimension()), |&at| self.vectors.row(at).transpose())
    }

    pub fn covariance(&self) -> DMatrix<f32> {
        self.vectors.transpose() * &self.vectors / self.words.len() as f32
    }

    /// For each column, the two nearest words and their distances. One matrix product does the
    /// search, since |v − x|² = |x|² + 2(|v|²/2 − v·x).
    pub fn two_nearest(&self, points: &DMatrix<f32>) -> Vec<[(usize, f32); 2]> {
        let dots = &self.vectors * points;
        let nearest = |at: usize| {
            let mut best = [(0, f32::INFINITY), (1, f32::INFINITY)];
            for (word, (dot, half_norm)) in dots.column(at).iter().zip(&self.half_norms).enumerate() {
                let closeness = (word, half_norm - dot);
                if closeness.1 < best[1].1 {
                    best = if closeness.1 < best[0].1 { [closeness, best[0]] } else { [best[0], closeness] };
                }
            }
            best.map(|(word, _)| (word, (self.vectors.row(word).transpose() - points.column(at)).norm()))
        };
        (0..points.ncols()).map(nearest).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_two_nearest_words_come_with_their_distances() {
        let vocabulary = Vocabulary::parse("4 2\na 0 0\nb 3 4\nc 0 1\nd -9 9\n".as_bytes()).unwrap();
        let found = vocabulary
            .two_nearest(&DMatrix::from_columns(&[vocabulary.vector("A,"), vocabulary.vector("b")]));
        assert_eq!(found[0], [(0, 0.0), (2, 1.0)]);
        assert_eq!(found[1], [(1, 0.0), (2, 18f32.sqrt())]);
    }

    #[test]
    fn a_short_line_is_named() {
        let error = Vocabulary::parse("a 0 0\nb 3\n".as_bytes()).err().unwrap();
        assert!(error.to_string().contains("line 2"));
    }
}
