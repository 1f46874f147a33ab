//! One spelling for each language: the two-letter code where there is one, then any region or script.

use std::collections::HashMap;
use std::sync::LazyLock;

use isolang::Language;
use leakmeter_protocol::text::without_accents;

/// Individual languages that datasets and tools name by their macrolanguage, and a few habits.
const ALIASES: [(&str, &str); 17] = [
    ("cmn", "zh"),
    ("arb", "ar"),
    ("pes", "fa"),
    ("swh", "sw"),
    ("zsm", "ms"),
    ("iw", "he"),
    ("zh-yue", "yue"),
    ("roa-rup", "rup"),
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

/// Wikipedia's codes for Banyumasan and Tarantino, which ISO 639 lacks.
const WITHOUT_ISO_CODE: [&str; 2] = ["map-bms", "roa-tara"];

/// The languages that have a two-letter code, by their own names for themselves.
static OWN_NAMES: LazyLock<HashMap<String, Language>> = LazyLock::new(|| {
    let mut names = HashMap::new();
    for language in isolang::languages().filter(|language| language.to_639_1().is_some()) {
        let own = language.to_autonym().unwrap_or_default().split([',', '(', ')']);
        names.extend(own.map(plain).filter(|name| !name.is_empty()).map(|name| (name, language)));
    }
    names.extend(MORE_OWN_NAMES.map(|(name, language)| (plain(name), language)));
    names
});
const MORE_OWN_NAMES: [(&str, Language); 8] = [
    ("中文", Language::Zho),
    ("简体中文", Language::Zho),
    ("繁體中文", Language::Zho),
    ("castellano", Language::Spa),
    ("norsk", Language::Nor),
    ("العربية", Language::Ara),
    ("فارسی", Language::Fas),
    ("bahasa indonesia", Language::Ind),
];

fn plain(name: &str) -> String {
    without_accents(&name.trim().to_lowercase()).filter(|&c| c != '\u{200e}').collect()
}

/// `None` for what names no language.
pub fn normalise(name: &str) -> Option<String> {
    let name = name.trim().to_lowercase().replace('_', "-");
    if WITHOUT_ISO_CODE.contains(&name.as_str()) {
        return Some(name);
    }
    let code = |word: &str| {
        let word = ALIASES.iter().find(|alias| alias.0 == word).map_or(word, |alias| alias.1);
        let by_name = || Language::from_name_lowercase(word).filter(|_| word.len() > 3);
        let language = Language::from_639_1(word).or_else(|| Language::from_639_3(word)).or_else(by_name);
        let language = language.or_else(|| OWN_NAMES.get(&plain(word)).copied())?;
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
            ("Deutsch", "de"),
            ("Français", "fr"),
            ("Espanol", "es"),
            ("Nederlands", "nl"),
            ("日本語", "ja"),
            ("中文", "zh"),
            ("Русский", "ru"),
            ("map-bms", "map-bms"),
            ("roa-tara", "roa-tara"),
        ];
        for (given, wanted) in cases {
            assert_eq!(super::normalise(given).as_deref(), Some(wanted));
        }
        assert_eq!(super::normalise("Call Ida"), None);
    }
}
