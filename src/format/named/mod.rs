//! The named formats, as declarative definitions over the syntaxes.

mod records;
mod text;
mod variants;

use std::sync::{Arc, LazyLock};

use super::{
    Dialect, Pairs,
    condition::Condition,
    detect::InferredSchema,
    escape::Escaping,
    template::{Template, Templates},
};
use crate::record::Role;

/// An override of part of a [`Named`] format.
pub(super) enum Variant {
    Role(Role, &'static str),
    Requests(&'static str),
}

pub(super) struct Named {
    /// The name, then its aliases, separated by spaces.
    names: &'static str,
    about: &'static str,
    pub(super) syntax: NamedSyntax,
    /// The [`Condition`] that identifies the format among lines of its syntax. Empty means `requests`.
    signature: &'static str,
    /// The [`Condition`] that separates requests from other lines. Empty if all lines are requests.
    pub(super) requests: &'static str,
    /// A format that takes precedence if any sampled line matches it.
    pub(super) superseded_by: &'static str,
    /// As [`FieldBinding::parse`](super::FieldBinding::parse) reads them. Others follow from the fields' names.
    pub(super) roles: &'static [(Role, &'static str)],
    /// A field that holds DNS query names although its name does not show that.
    pub(super) query_name_field: &'static str,
    /// Finds what depends on the writer's configuration, from the sample's fields and text.
    pub(super) detect_variant: fn(&InferredSchema, &[u8]) -> Option<Variant>,
    /// Whether this is a bare syntax, which ranks below every named format.
    pub(super) is_generic: bool,
}

pub(super) enum NamedSyntax {
    Lines,
    Json,
    Pairs(Pairs),
    Table {
        dialect: Dialect,
        separators: &'static [u8],
        /// The header of a file that has none.
        header: &'static str,
    },
    Text(Text),
}

pub(super) struct Text {
    /// Tried in order.
    templates: &'static [&'static str],
    /// Templates that the parser accepts but detection ignores.
    parse_only_templates: &'static [&'static str],
    /// Lines that are not requests.
    others: &'static [&'static str],
    /// Text that every request has. Lines without it are not requests.
    marker: &'static str,
    escaping: Escaping,
    is_padded: bool,
}

const DEFAULT_DEFINITION: Named = Named {
    names: "",
    about: "",
    syntax: NamedSyntax::Json,
    signature: "",
    requests: "",
    superseded_by: "",
    roles: &[],
    query_name_field: "",
    detect_variant: |_, _| None,
    is_generic: false,
};
const TEXT: Text = Text {
    templates: &[],
    parse_only_templates: &[],
    others: &[],
    marker: "",
    escaping: Escaping::Backslash,
    is_padded: false,
};

/// A [`Named`] definition with its condition and templates compiled.
pub(super) struct Compiled {
    pub(super) definition: &'static Named,
    pub(super) name: &'static str,
    pub(super) signature: Condition,
    pub(super) templates: Arc<Templates>,
}

impl Compiled {
    /// The templates that detection uses.
    pub(super) fn evidence(&self) -> &[Template] {
        let NamedSyntax::Text(text) = &self.definition.syntax else { return &[] };
        &self.templates.records[..text.templates.len()]
    }
}

/// Where two formats fit a line equally well, the earlier wins.
pub(super) static FORMATS: LazyLock<Vec<Compiled>> = LazyLock::new(|| {
    let compile = |definition: &'static Named| {
        let text = if let NamedSyntax::Text(text) = &definition.syntax { text } else { &TEXT };
        let template = |template: &&str| Template::from_variables(template, text.escaping, text.is_padded);
        let templates = Templates {
            records: text.templates.iter().chain(text.parse_only_templates).map(template).collect(),
            others: text.others.iter().map(template).collect(),
            marker: text.marker,
        };
        Compiled {
            definition,
            name: definition.names.split(' ').next().unwrap_or_default(),
            signature: Condition::new(if definition.signature.is_empty() {
                definition.requests
            } else {
                definition.signature
            }),
            templates: Arc::new(templates),
        }
    };
    text::FORMATS.iter().chain(records::FORMATS).map(compile).collect()
});

/// A format's index in [`FORMATS`].
pub(super) fn position(name: &str) -> Option<usize> {
    FORMATS.iter().position(|format| format.definition.names.split(' ').any(|known| known == name))
}

/// A format that can be selected by name.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FormatInfo {
    /// Its name.
    pub name: &'static str,
    /// Its alternative names.
    pub aliases: Vec<&'static str>,
    /// The software that writes it.
    pub about: &'static str,
}

/// The formats that [`Job::format`](crate::Job::format) can name.
pub fn formats() -> impl Iterator<Item = FormatInfo> {
    FORMATS.iter().map(|Compiled { definition, name, .. }| FormatInfo {
        name,
        aliases: definition.names.split(' ').skip(1).collect(),
        about: definition.about,
    })
}
