//! Binds a name or a role to a format's fields.

use std::iter;

use super::{
    Format, FormatError, Syntax, ValueType,
    value::{Unit, has_whole_seconds},
    wrapper,
};
use crate::record::Role;

/// How the values of several fields are combined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Combine {
    /// The first non-null value.
    First,
    /// Durations are added, and a date is joined to its time.
    Sum,
    /// The time from the second to the first.
    Difference,
}

impl Combine {
    fn operator(self) -> &'static str {
        ["|", " + ", " - "][self as usize]
    }
}

/// The fields that a name or a role resolves to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct FieldBinding {
    pub(crate) role: Option<Role>,
    pub(crate) sources: Vec<String>,
    pub(crate) combine: Combine,
    pub(crate) unit: Option<Unit>,
    /// A record that fails this [`Condition`](super::condition::Condition) has no value in `sources`.
    pub(crate) condition: Option<String>,
    /// Read where `sources` give no value.
    pub(crate) fallback: Option<Box<Self>>,
}

impl FieldBinding {
    pub(crate) fn of(field: &str) -> Self {
        Self {
            role: None,
            sources: vec![field.to_owned()],
            combine: Combine::First,
            unit: None,
            condition: None,
            fallback: None,
        }
    }

    /// Whether several fields make the value together.
    pub(crate) fn is_combined(&self) -> bool {
        self.combine != Combine::First
    }

    /// Iterates over this binding and its chain of fallbacks.
    fn iter_alternatives(&self) -> impl Iterator<Item = &Self> {
        iter::successors(Some(self), |binding| binding.fallback.as_deref())
    }

    /// Accepts `a|b`, `a + b` or `a - b`, then an optional ` in UNIT`, then an optional ` if CONDITION`. Empty text
    /// gives no sources. A role's definition is one or more of these, joined by ` else `.
    pub(super) fn parse(role: Role, text: &str) -> Self {
        let (text, condition) = text.split_once(" if ").map_or((text, None), |(text, test)| (text, Some(test)));
        let (fields, unit) = split_unit(text);
        let combine =
            [Combine::Sum, Combine::Difference].into_iter().find(|combine| fields.contains(combine.operator()));
        let combine = combine.unwrap_or(Combine::First);
        Self {
            role: Some(role),
            sources: fields.split_terminator(combine.operator()).map(str::to_owned).collect(),
            combine,
            unit,
            condition: condition.map(str::to_owned),
            fallback: None,
        }
    }
}

/// Splits off a trailing ` in UNIT`.
fn split_unit(text: &str) -> (&str, Option<Unit>) {
    let with_unit = text.rsplit_once(" in ").and_then(|(fields, unit)| Some((fields, Some(Unit::from_name(unit)?))));
    with_unit.unwrap_or((text, None))
}

/// A user's assignment of a role to a field.
#[derive(Clone, Debug)]
pub(crate) struct Assignment {
    pub(crate) role: Role,
    pub(crate) field: String,
    unit: Option<String>,
}

impl Assignment {
    /// Accepts `ROLE=FIELD`, `duration=FIELD:UNIT`, `time=FIELD:utc` or `time=FIELD:local`.
    pub(crate) fn parse(text: &str) -> Result<Self, FormatError> {
        let (role, field) = (text.split_once('='))
            .and_then(|(role, field)| Some((Role::from_name(role.trim())?, field.trim())))
            .filter(|(_, field)| !field.is_empty())
            .ok_or_else(|| FormatError::BadRole(text.to_owned()))?;
        let is_unit = |name: &str| {
            matches!(
                (role, Unit::from_name(name)),
                (Role::Duration, Some(Unit::Nanos(_))) | (Role::Time, Some(Unit::Utc | Unit::Local))
            )
        };
        Ok(match field.rsplit_once(':').filter(|(_, unit)| is_unit(unit)) {
            Some((field, unit)) => Self { role, field: field.to_owned(), unit: Some(format!(" in {unit}")) },
            None => Self { role, field: field.to_owned(), unit: None },
        })
    }
}

impl Format {
    /// Without a unit, a field keeps the one that the format or its conventional name gives it.
    pub(crate) fn assign(&mut self, Assignment { role, field, unit }: &Assignment) -> Result<(), FormatError> {
        let chosen = self.field(&format!(".{}", field.strip_prefix('.').unwrap_or(field)))?;
        let has_other_fields = self.role(*role).is_some_and(|own| own.sources.len() > 1 || own.fallback.is_some());
        if unit.is_some() || !self.has_role(&chosen, *role) || has_other_fields {
            let name = chosen.sources[0].as_str();
            let get_implied_unit = || role.find_among([name].into_iter(), |_| true).map_or("", |(_, unit)| unit);
            self.roles.insert(0, (*role, [name, unit.as_deref().unwrap_or_else(|| get_implied_unit())].concat()));
        }
        Ok(())
    }

    /// Whether the fields of `binding` have `role`, regardless of the name that selected them.
    pub(crate) fn has_role(&self, binding: &FieldBinding, role: Role) -> bool {
        let has_source = |own: FieldBinding| own.iter_alternatives().any(|it| it.sources.contains(&binding.sources[0]));
        binding.role == Some(role) || self.role(role).is_some_and(has_source)
    }

    /// The fields that a metric, a key or a filter reads.
    pub(crate) fn required_role(&self, role: Role) -> Result<FieldBinding, FormatError> {
        let binding = self.role(role).ok_or_else(|| self.no_such_role(role))?;
        let is_imprecise =
            |field: &String| self.schema.get(field).is_some_and(|stats| has_whole_seconds(stats.example.as_bytes()));
        if binding.combine == Combine::Difference
            && binding.sources.iter().all(is_imprecise)
            && !binding.fallback.as_ref().is_some_and(|fallback| self.has(fallback))
        {
            return Err(self.no_such_role(role));
        }
        let is_bare_number = |field: &&String| {
            self.schema.get(field).is_some_and(|stats| stats.value_type.is_some_and(|it| it != ValueType::Text))
        };
        let lacks_unit = role == Role::Duration && binding.unit.is_none() && binding.combine != Combine::Difference;
        match binding.sources.iter().find(is_bare_number).filter(|_| lacks_unit) {
            Some(field) => Err(FormatError::NoUnit(field.clone())),
            None => Ok(binding),
        }
    }

    pub(crate) fn no_such_role(&self, role: Role) -> FormatError {
        FormatError::NoSuchRole { role: role.name(), format: self.name, fields: self.schema.names() }
    }

    /// The request's host, or else the referrer.
    pub(crate) fn default_field(&self) -> Result<FieldBinding, FormatError> {
        // A template declares its host field, even if the sample has no value for it.
        let is_given = matches!(self.syntax, Syntax::Templates(_) | Syntax::Lines);
        let is_usable = |binding: &FieldBinding| {
            is_given
                || binding
                    .sources
                    .iter()
                    .any(|source| self.schema.get(source).is_some_and(|stats| stats.may_name_hosts()))
        };
        let referer = || self.role(Role::Referer).filter(|binding| self.has(binding));
        let named_key = || self.role(Role::Host).filter(|_| self.syntax == Syntax::Json || !self.requests.is_empty());
        (self.role(Role::Host).filter(is_usable).or_else(referer).or_else(named_key))
            .ok_or_else(|| FormatError::NoHost { format: self.name, fields: self.schema.names() })
    }

    /// The field of a site list that holds its sites. A `site` that holds labels such as `Berlin` does not count.
    pub(crate) fn find_site_field(&self) -> Option<FieldBinding> {
        let names = ["site", "sites", "registrable_domain", "domain", "domains", "website"];
        let mut fields = names.into_iter().filter_map(|name| self.schema.get(name));
        let has_hosts = |example: &str| example.contains(['.', ':']) && !example.trim().contains(' ');
        fields.find(|stats| has_hosts(&stats.example)).map(|stats| FieldBinding::of(&stats.name))
    }

    /// Resolves `name` as a role or a field. A leading dot forces a field.
    pub(crate) fn field(&self, name: &str) -> Result<FieldBinding, FormatError> {
        let literal = name.strip_prefix('.').unwrap_or(name);
        let similar = self.schema.get(literal).map(|stats| FieldBinding::of(&stats.name));
        let exact = similar.clone().filter(|binding| binding.sources[0] == literal);
        let role = Role::from_name(name).and_then(|role| self.role(role));
        let (first, second) = if self.is_named { (role, exact) } else { (exact, role) };
        (first.or(second).or(similar))
            .or_else(|| self.syntax.accepts(literal).then(|| FieldBinding::of(literal)))
            .ok_or_else(|| self.no_such_field(name))
    }

    /// Whether the sample has one of these fields, or the array that one indexes.
    pub(crate) fn has(&self, binding: &FieldBinding) -> bool {
        binding.sources.iter().any(|source| self.has_field(source))
    }

    fn has_field(&self, source: &str) -> bool {
        let is_listed = |name: &str| self.schema.get(name).is_some();
        is_listed(source)
            || source.split_once('[').is_some_and(|(array, _)| is_listed(array))
            || matches!(self.syntax, Syntax::Templates(_)) && self.syntax.accepts(source)
            || self.table().is_some_and(|table| super::table::position(&table.names, source).is_some())
    }

    /// Returns the source names of `binding`, without those that the sample lacks if it has others.
    pub(crate) fn describe(&self, binding: &FieldBinding) -> String {
        let is_used = |source: &str| self.schema.get(source).is_some_and(|stats| stats.values > stats.paths);
        let has_used_source = binding.iter_alternatives().flat_map(|it| &it.sources).any(|source| is_used(source));
        let describe_alternative = |alternative: &FieldBinding| {
            let sources = alternative.sources.iter().map(String::as_str);
            let shown: Vec<&str> = sources.filter(|source| is_used(source) || !has_used_source).collect();
            shown.join(if alternative.is_combined() { alternative.combine.operator() } else { " or " })
        };
        let alternatives = binding.iter_alternatives().map(describe_alternative);
        alternatives.filter(|text| !text.is_empty()).collect::<Vec<_>>().join(" or ")
    }

    pub(crate) fn no_such_field(&self, name: &str) -> FormatError {
        FormatError::NoSuchField { field: name.to_owned(), format: self.name, fields: self.schema.names() }
    }

    pub(crate) fn role(&self, role: Role) -> Option<FieldBinding> {
        let assigned = self.roles.iter().find(|(assigned, _)| *assigned == role);
        let own = assigned.map_or_else(|| self.infer_role(role), |(_, text)| self.parse_role(role, text));
        let own = own.filter(|binding| !binding.sources.is_empty());
        match (own, self.schema.get(wrapper::TIME).filter(|_| role == Role::Time)) {
            (None, Some(_)) => Some(FieldBinding::parse(role, wrapper::TIME)),
            (Some(mut own), Some(_)) if own.combine == Combine::First => {
                own.sources.push(wrapper::TIME.to_owned());
                Some(own)
            }
            (own, _) => own,
        }
    }

    /// Chains the alternatives of `definition`, starting with those whose fields the sample has.
    fn parse_role(&self, role: Role, definition: &str) -> Option<FieldBinding> {
        // A column's name may contain the words and operators of a definition.
        let (name, unit) = split_unit(definition);
        if self.schema.get(name).is_some() {
            return Some(FieldBinding { role: Some(role), unit, ..FieldBinding::of(name) });
        }
        let mut alternatives: Vec<_> = definition.split(" else ").map(|text| FieldBinding::parse(role, text)).collect();
        alternatives.sort_by_key(|alternative| {
            let lacks_part = alternative.is_combined() && !alternative.sources.iter().all(|it| self.has_field(it));
            (!self.has(alternative), lacks_part)
        });
        alternatives
            .into_iter()
            .rev()
            .reduce(|fallback, first| FieldBinding { fallback: Some(fallback.into()), ..first })
    }

    fn infer_role(&self, role: Role) -> Option<FieldBinding> {
        let fields = &self.schema.fields;
        let is_usable = |index: usize| {
            fields[index].name != wrapper::TIME && (role != Role::Host || fields[index].may_name_hosts())
        };
        let (index, unit) = role.find_among(fields.iter().map(|stats| stats.name.as_str()), is_usable)?;
        let mut binding = FieldBinding { role: Some(role), ..FieldBinding::of(&fields[index].name) };
        binding.unit = unit.strip_prefix(" in ").and_then(Unit::from_name);
        let is_time_of_day = matches!(fields[index].example.as_bytes(), [_, b':', ..] | [_, _, b':', ..]);
        if let Some(date) = self.schema.get("date").filter(|_| role == Role::Time && is_time_of_day) {
            binding.sources.insert(0, date.name.clone());
            binding.combine = Combine::Sum;
        }
        Some(binding)
    }
}
