//! The check characters of account and identity numbers.

use serde::Deserialize;

const BASE_62: &str = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckDigit {
    Luhn,
    Iban,
    Verhoeff,
    Bsn,
    Dni,
    Nir,
    Thai,
    #[serde(rename = "mod11_2")]
    Mod11_2,
    MyNumber,
    Nhs,
    Aba,
    /// The CRC-32 of what follows the prefix, as six digits of base 62.
    Github,
}

impl CheckDigit {
    /// What stands for the `?`s of `number`. `None` where the scheme has no check character for it.
    pub fn characters(self, number: &str) -> Option<String> {
        let digits: Vec<u32> = number.chars().filter_map(|c| c.to_digit(10)).collect();
        // Places count from the right, starting at 0.
        let weighted = |weight: &dyn Fn(u32) -> u32| {
            digits.iter().rev().zip(0..).map(|(digit, place)| digit * weight(place)).sum::<u32>()
        };
        let remainder = |modulus: u32| digits.iter().fold(0, |rest, digit| (rest * 10 + digit) % modulus);
        let letter = |letters: &str, at: u32| letters.chars().nth(at as usize).map(String::from);
        let digit = match self {
            Self::Luhn => {
                let doubled =
                    digits.iter().rev().zip(0..).map(|(digit, place)| {
                        if place % 2 == 0 { digit * 2 % 10 + digit / 5 } else { *digit }
                    });
                (10 - doubled.sum::<u32>() % 10) % 10
            }
            Self::Iban => {
                let values: Vec<u32> = number.chars().filter_map(|c| c.to_digit(36)).collect();
                let rotated = values.iter().skip(2).chain(values.iter().take(2)).chain(&[0, 0]);
                return Some(format!(
                    "{:02}",
                    98 - rotated
                        .fold(0, |rest, value| (rest * if *value > 9 { 100 } else { 10 } + value) % 97)
                ));
            }
            Self::Verhoeff => verhoeff(&digits),
            Self::Bsn => weighted(&|place| place + 2) % 11,
            Self::Dni => return letter("TRWAGMYFPDXBNJZSQVHLCKE", remainder(23)),
            Self::Nir => return Some(format!("{:02}", 97 - remainder(97))),
            Self::Thai => (11 - weighted(&|place| place + 2) % 11) % 10,
            Self::Mod11_2 => {
                return letter(
                    "10X98765432",
                    weighted(&|place| (0..=place).fold(1, |power, _| power * 2 % 11)) % 11,
                );
            }
            Self::MyNumber => Some(weighted(&|place| place % 6 + 2) % 11)
                .filter(|&rest| rest > 1)
                .map_or(0, |rest| 11 - rest),
            Self::Nhs => (11 - weighted(&|place| place + 2) % 11) % 11,
            Self::Github => {
                let mut crc = flate2::Crc::new();
                crc.update(number.split_once('_')?.1.trim_end_matches('?').as_bytes());
                return (0..6)
                    .rev()
                    .map(|place| letter(BASE_62, crc.sum() / 62u32.pow(place) % 62))
                    .collect();
            }
            Self::Aba => (10 - weighted(&|place| [7, 3, 1][place as usize % 3]) % 10) % 10,
        };
        (digit < 10).then(|| digit.to_string())
    }
}

/// Over the dihedral group of order 10: 0 to 4 are rotations, and 5 to 9 reflections.
fn verhoeff(digits: &[u32]) -> u32 {
    const STEP: [u32; 10] = [1, 5, 7, 6, 2, 8, 3, 0, 9, 4];
    let times =
        |a: u32, b: u32| (if a < 5 { a + b } else { a + 10 - b }) % 5 + 5 * u32::from((a < 5) != (b < 5));
    let permuted = digits
        .iter()
        .rev()
        .zip(1..)
        .map(|(&digit, place)| (0..place % 8).fold(digit, |digit, _| STEP[digit as usize]));
    let product = permuted.fold(0, times);
    if product < 5 { (5 - product) % 5 } else { product }
}

#[cfg(test)]
mod tests {
    use super::CheckDigit::*;

    #[test]
    fn each_scheme_completes_its_published_example() {
        let examples = [
            (Luhn, "7992739871?", "3"),
            (Iban, "GB?? WEST 1234 5698 7654 32", "82"),
            (Verhoeff, "236?", "3"),
            (Verhoeff, "12345?", "1"),
            (Bsn, "11122233?", "3"),
            (Dni, "12345678?", "Z"),
            (Nir, "2 55 08 14 168 025 ??", "38"),
            (Thai, "1-2345-67890-12-?", "1"),
            (Mod11_2, "11010519491231002?", "X"),
            (MyNumber, "12345678901?", "8"),
            (Nhs, "943 476 591?", "9"),
            (Aba, "11100002?", "5"),
            // CRC-32's own example gives 0xCBF43926.
            (Github, "x_123456789??????", "3jZRME"),
        ];
        for (check, number, wanted) in examples {
            assert_eq!(check.characters(number).as_deref(), Some(wanted), "{check:?}");
        }
    }
}
