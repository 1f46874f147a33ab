//! The names by which fields are known, and the finding of a field by its name.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::LazyLock;

use foldhash::fast::RandomState;
use leakmeter_protocol::document::Name;
use serde_json::Value;

use super::reading::Reading;
use super::record::Object;
use super::scalars::unpacked;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FieldRole {
    Text,
    Spans,
    Id,
    Lang,
    Group,
    Tokens,
    Tags,
    Part,
    Error,
}

/// For each role, its title and the names that fill it, folded, the likeliest first.
pub const ROLES: [(FieldRole, &str, &str); 9] = [
    (
        FieldRole::Text,
        "text",
        "text fulltext sourcetext generatedtext originaltext rawtext unmaskedtext content sentence \
         document body note message utterance query input data inputtext notetext userquery original \
         description comment transcript prompt notes fields.text source",
    ),
    (
        FieldRole::Spans,
        "spans",
        "spans entities goldspans nerspans privacymask piispans pii.suggestion entitymentions \
         annotations ents piientities pii gold labels label annotation",
    ),
    (FieldRole::Id, "id", "id docid documentid uid recordid textid noteid uuid sampleid"),
    (FieldRole::Lang, "lang", "lang language languagecode langcode"),
    (FieldRole::Group, "group", "group groupid templateid template curid"),
    (FieldRole::Tokens, "tokens", "tokens words tokenizedtext token word"),
    (FieldRole::Tags, "tags", "nertags tags ner nerlabels biotags biolabels iob bio nertag tag"),
    (FieldRole::Part, "part", "split part datasettype"),
    (FieldRole::Error, "error", "error errorcode errormessage"),
];

impl FieldRole {
    pub fn title(self) -> &'static str {
        ROLES[self as usize].1
    }

    /// The field that the options name for it. The text may have several, and is not among these.
    pub fn named_in(self, reading: &Reading) -> Option<&str> {
        match self {
            Self::Spans => reading.spans.as_deref(),
            Self::Id => reading.id.as_deref(),
            Self::Lang => reading.lang.as_deref(),
            Self::Group => reading.group.as_deref(),
            Self::Tokens => reading.tokens.as_deref(),
            Self::Tags => reading.tags.as_deref(),
            Self::Text | Self::Part | Self::Error => None,
        }
    }
}

/// Every field that the options name. A name with commas may be one field or several.
pub fn named_fields(reading: &Reading) -> impl Iterator<Item = &str> {
    let by_role = ROLES.iter().filter_map(|(role, ..)| role.named_in(reading));
    let names = reading.text.iter().map(String::as_str).chain(by_role);
    names.flat_map(|name| name.split(',').map(str::trim).chain([name]))
}

/// A name without its letter case and separators.
pub fn folded(name: &str) -> Name {
    let letters = name.chars().filter(|c| !c.is_whitespace() && !matches!(c, '_' | '-'));
    letters.flat_map(char::to_lowercase).collect()
}

/// By folded name: what it stands for, and its place in that thing's list of names.
pub type Ranks<T> = HashMap<&'static str, (T, usize), RandomState>;

pub fn ranks<T: Copy>(lists: impl IntoIterator<Item = (T, &'static str)>) -> Ranks<T> {
    let ranked =
        |(thing, names): (T, &'static str)| names.split(' ').zip((0..).map(move |rank| (thing, rank)));
    lists.into_iter().flat_map(ranked).collect()
}

pub fn role_of(name: &str) -> Option<(FieldRole, usize)> {
    static RANKS: LazyLock<Ranks<FieldRole>> =
        LazyLock::new(|| ranks(ROLES.map(|(role, _, names)| (role, names))));
    RANKS.get(folded(name).as_str()).copied()
}

pub fn has_role(name: &str, role: FieldRole) -> bool {
    role_of(name).is_some_and(|(own, _)| own == role)
}

fn own_field<'a>(object: &'a Object, name: &str) -> Option<&'a Value> {
    object.get(name).or_else(|| {
        let wanted = folded(name);
        object.iter().find(|(key, _)| folded(key) == wanted).map(|(_, value)| value)
    })
}

/// The field of this name in any letter case or, failing that, the one that its dots lead to.
pub fn field<'a>(object: &'a Object, name: &str) -> Option<Cow<'a, Value>> {
    let within = |(dot, _): (usize, &str)| {
        let inner = &name[dot + 1..];
        match unpacked(own_field(object, &name[..dot])?) {
            Cow::Borrowed(outer) => field(outer.as_object()?, inner),
            Cow::Owned(outer) => Some(Cow::Owned(field(outer.as_object()?, inner)?.into_owned())),
        }
    };
    own_field(object, name).map(Cow::Borrowed).or_else(|| name.match_indices('.').find_map(within))
}
