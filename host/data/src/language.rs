//! One spelling for each language: the two-letter code where there is one, then any region or script.

use isolang::Language;

/// Individual languages that datasets and tools name by their macrolanguage, and a few habits.
const ALIASES: [(&str, &str); 16] = [
    ("cmn", "zh"),
    ("arb", "ar"),
    ("pes", "fa"),
    ("swh", "sw"),
    ("zsm", "ms"),
    ("iw", "he"),
    ("zh-yue", "yue"),
    ("france", "fr"),
    ("ger", "de"),
    ("fre", "fr"),
    ("dut", "nl"),
    ("chi", "zh"),
    ("greek", "el"),
    ("mandarin", "zh"),
    ("farsi", "fa"),
    ("bangla", "bn"),
];

/// `None` for what names no language.
pub fn normalise(name: &str) -> Option<String> {
    let name = name.trim().to_lowercase().replace('_', "-");
    let code = |word: &str| {
        let word = ALIASES.iter().find(|alias| alias.0 == word).map_or(word, |alias| alias.1);
        let by_name = || Language::from_name_lowercase(word).filter(|_| word.len() > 3);
        let language = Language::from_639_1(word).or_else(|| Language::from_639_3(word)).or_else(by_name)?;
        Some(language.to_639_1().unwrap_or(language.to_639_3()).to_owned())
    };
    code(&name).or_else(|| {
        let (base, rest) = name.split_once('-').filter(|(_, rest)| {
            rest.len() <= 12 && rest.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
        })?;
        Some(format!("{}-{}", code(base)?, if rest.len() == 2 { rest.to_uppercase() } else { rest.into() }))
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn codes_and_names_come_out_in_one_spelling() {
        let cases = [
            ("EN", "en"),
            ("English", "en"),
            ("France", "fr"),
            ("deu", "de"),
            ("PT_BR", "pt-BR"),
            ("cmn_Hani", "zh-hani"),
            ("ceb", "ceb"),
        ];
        for (given, wanted) in cases {
            assert_eq!(super::normalise(given).as_deref(), Some(wanted));
        }
        assert_eq!(super::normalise("Call Ida"), None);
    }
}
