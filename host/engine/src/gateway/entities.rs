//! Presidio's names for leakmeter's types.

use std::sync::LazyLock;

use leakmeter_files::embedded;
use leakmeter_protocol::document::Span;
use regex::RegexSet;

const NUMBER: &str = "NUMBER";
/// Any other type has the same name there, or none of Presidio's.
const NAMES: [(&str, &str); 7] = [
    ("ORGANISATION", "ORGANIZATION"),
    ("EMAIL", "EMAIL_ADDRESS"),
    ("PHONE", "PHONE_NUMBER"),
    ("IP", "IP_ADDRESS"),
    ("DATE", "DATE_TIME"),
    ("DEMOGRAPHIC", "NRP"),
    (NUMBER, "ID"),
];
/// Presidio has a name for each kind of number. These three can be told by their form.
const FORMS: [(&str, &str); 3] = [
    ("CREDIT_CARD", r"^(\d[ -]?){12,18}\d$"),
    ("IBAN_CODE", r"^[A-Za-z]{2}\d{2}( ?[A-Za-z\d]){11,30}$"),
    ("US_SSN", r"^\d{3}[- .]\d{2}[- .]\d{4}$"),
];

static BY_FORM: LazyLock<RegexSet> =
    LazyLock::new(|| RegexSet::new(FORMS.map(|(_, form)| form)).expect("fixed patterns"));

/// As the shipped entry of Presidio lists them.
static OF_NUMBERS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let manifests = embedded::under("adapters/presidio").filter(|(name, _)| name.ends_with("entry.toml"));
    let tables = manifests.filter_map(|(_, bytes)| {
        toml::from_slice::<toml::Table>(bytes).ok()?.remove("labels")?.try_into().ok()
    });
    let labels = tables.flat_map(|labels: std::collections::BTreeMap<String, String>| labels);
    labels.filter(|(_, kind)| kind == NUMBER).map(|(label, _)| label).collect()
});

fn of_type(kind: &str) -> &str {
    NAMES.iter().find(|(own, _)| *own == kind).map_or(kind, |(_, name)| name)
}

/// All that a mask of this type may be called.
pub fn all_of_type(kind: &str) -> impl Iterator<Item = &str> {
    OF_NUMBERS.iter().filter(move |_| kind == NUMBER).map(String::as_str).chain([of_type(kind)])
}

/// For the mask of this value. A number goes by its form, or else by the surest of the tools' `finds` that Presidio knows.
pub fn of_mask<'a>(mask: &'a Span, value: &str, finds: &'a [Span]) -> &'a str {
    if mask.label != NUMBER {
        return of_type(&mask.label);
    }
    let is_known = |find: &&Span| {
        find.start < mask.end && mask.start < find.end && OF_NUMBERS.iter().any(|own| *own == find.label)
    };
    let surest = || {
        finds.iter().filter(is_known).max_by(|a, b| a.score.unwrap_or(1.0).total_cmp(&b.score.unwrap_or(1.0)))
    };
    let by_form = BY_FORM.matches(value).iter().next().map(|at| FORMS[at].0);
    by_form.or_else(|| Some(surest()?.label.as_str())).unwrap_or(of_type(NUMBER))
}
