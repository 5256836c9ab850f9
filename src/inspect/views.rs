//! Formats an explanation: as text with names as typed, and as CSV, TSV or JSON with names in ASCII.

use std::{borrow::Cow, sync::LazyLock};

use super::Explanation;
use crate::{
    bytes::PaddedBuf,
    host::{Field, to_unicode},
    list::{Rule, Section, Sections},
    text::{build_json_field_prefix, escape_control_chars, push_delimited, push_json_string},
};

/// The columns after the value and the fields.
const EXTRA_COLUMNS: [&str; 5] = ["host", "top_level_domain", "reason", "matched_rules", "notes"];

/// The JSON member prefix of each field and extra column.
static JSON_PREFIXES: LazyLock<Vec<PaddedBuf>> = LazyLock::new(|| {
    Field::all()
        .map(Field::name)
        .chain(EXTRA_COLUMNS)
        .map(|name| PaddedBuf::new(&build_json_field_prefix(b",", name)))
        .collect()
});

fn section_title(section: Section) -> &'static str {
    if section == Section::Icann { "ICANN" } else { section.name() }
}

impl Explanation<'_> {
    /// The headings of [`Self::table_row`].
    pub const TABLE_HEADER: [&'static str; 9] = [
        "value",
        "registrable domain",
        "public suffix",
        "subdomain",
        "rule",
        "type",
        "section",
        "also spelled",
        "notes",
    ];

    /// The result as one row. A cell may be empty, and has no control characters.
    pub fn table_row(&self) -> [String; 9] {
        let resolution = self.resolution;
        let name = |name: Option<&str>| name.map_or(String::new(), |name| escape_control_chars(&self.as_typed(name)));
        [
            escape_control_chars(&String::from_utf8_lossy(self.value)),
            name(resolution.registrable_domain()),
            name(resolution.public_suffix()),
            name(resolution.subdomain()),
            resolution.rule_parts().map_or(String::new(), |[marker, rule]| marker.to_owned() + &name(Some(rule))),
            resolution.rule_type().map_or("", |rule_type| rule_type.name()).to_owned(),
            resolution.section().map_or("", section_title).to_owned(),
            resolution
                .ascii_host()
                .and_then(|host| self.alternate_form(host))
                .map_or(String::new(), |host| escape_control_chars(&host)),
            self.notes().join("; "),
        ]
    }

    /// Every detail of the result, with its heading. The text has no control characters.
    pub fn details(&self) -> Vec<(&'static str, String)> {
        let resolution = self.resolution;
        let labels = self.labels();
        let format_name = |marker: &str, name: &str| match self.alternate_form(name) {
            Some(other) => format!("{marker}{} ({marker}{other})", self.as_typed(name)),
            None => format!("{marker}{name}"),
        };
        let name = |name: Option<&str>| name.map(|name| format_name("", name));
        let none = |text: Option<String>| resolution.public_suffix().map(|_| text.unwrap_or("none".to_owned()));
        let rule = |rule: &Rule| {
            format!("{}{} ({})", rule.rule_type.marker(), self.as_typed(&rule.name), section_title(rule.section))
        };
        let (title, other) = match self.sections {
            Sections::All => ("ICANN only", resolution.under(Sections::IcannOnly)),
            Sections::IcannOnly => ("with private rules", resolution.under(Sections::All)),
        };
        let other =
            name(other.public_suffix().filter(|&suffix| Some(suffix) != resolution.public_suffix())).map(|suffix| {
                format!(
                    "registrable domain {}, public suffix {suffix}",
                    name(other.registrable_domain()).unwrap_or("none".into())
                )
            });
        let joined = |parts: Vec<String>| (!parts.is_empty()).then(|| parts.join(", "));
        let details = [
            ("value", Some(String::from_utf8_lossy(self.value).into_owned())),
            ("kind", Some(resolution.host_kind().name().to_owned())),
            ("host", self.host().or(resolution.site().map(str::to_owned))),
            ("also spelled", resolution.ascii_host().and_then(|host| self.alternate_form(host)).map(Cow::into_owned)),
            ("registrable domain", none(name(resolution.registrable_domain()))),
            ("public suffix", name(resolution.public_suffix())),
            ("subdomain", none(name(resolution.subdomain()))),
            ("top-level domain", name(labels.last().copied())),
            ("labels", joined(labels.iter().map(|label| self.as_typed(label).into_owned()).collect())),
            ("rule", resolution.rule_parts().map(|[marker, name]| format_name(marker, name))),
            ("rule type", resolution.rule_type().map(|rule_type| rule_type.name().to_owned())),
            ("section", resolution.section().map(|section| section_title(section).to_owned())),
            ("matched rules", none(joined(self.matched_rules().iter().map(rule).collect()))),
            ("why this rule", self.reason().map(str::to_owned)),
            (title, other),
        ];
        let notes = self.notes().into_iter().map(|note| ("note", Some(note)));
        let details = details.into_iter().chain(notes).chain([("list", Some(resolution.list_version().to_owned()))]);
        details.filter_map(|(title, text)| Some((title, escape_control_chars(&text?)))).collect()
    }

    /// The line that names the columns of [`Self::push_cells`].
    pub fn header(separator: u8) -> String {
        let names: Vec<&str> =
            ["value"].into_iter().chain(Field::all().map(Field::name)).chain(EXTRA_COLUMNS).collect();
        names.join(&char::from(separator).to_string()) + "\n"
    }

    /// Appends a line of CSV or TSV. In CSV, text that a spreadsheet would run as a formula gets a leading `'`.
    pub fn push_cells(&self, separator: u8, out: &mut Vec<u8>) {
        push_delimited(out, self.value, separator);
        let lists = self.lists().map(|items| Some(items.join("; ").into()));
        for text in Field::all().map(|field| self.resolution.get(field)).chain(self.texts()).chain(lists) {
            out.push(separator);
            push_delimited(out, text.unwrap_or_default().as_bytes(), separator);
        }
        out.push(b'\n');
    }

    /// Appends a JSON object with the same names.
    pub fn push_json(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(br#"{"value":"#);
        push_json_string(out, self.value);
        let mut prefixes = JSON_PREFIXES.iter().map(PaddedBuf::get);
        for (field, prefix) in Field::all().zip(&mut prefixes) {
            prefix.push_to(out);
            self.resolution.push_json(field, out);
        }
        for (text, prefix) in self.texts().iter().zip(&mut prefixes) {
            prefix.push_to(out);
            match text {
                None => out.extend_from_slice(b"null"),
                Some(text) => push_json_string(out, text.as_bytes()),
            }
        }
        for (items, prefix) in self.lists().iter().zip(prefixes) {
            prefix.push_to(out);
            out.push(b'[');
            for (index, item) in items.iter().enumerate() {
                out.extend((index > 0).then_some(b','));
                push_json_string(out, item.as_bytes());
            }
            out.push(b']');
        }
        out.push(b'}');
    }

    fn texts(&self) -> [Option<Cow<'_, str>>; 3] {
        let last_label = self.resolution.public_suffix().and_then(|suffix| suffix.rsplit('.').next());
        [self.parsed_host(), last_label.map(Cow::Borrowed), self.reason().map(Cow::Borrowed)]
    }

    fn lists(&self) -> [Vec<String>; 2] {
        [self.matched_rules().iter().map(Rule::to_string).collect(), self.notes()]
    }

    /// The form of an international `name`, Unicode or punycode, that was not typed.
    fn alternate_form<'n>(&self, name: &'n str) -> Option<Cow<'n, str>> {
        let unicode = Some(to_unicode(name)).filter(|unicode| unicode != name)?;
        Some(if self.is_typed_in_unicode() { name.into() } else { unicode })
    }
}
