//! What shaped a rollup besides its keys and metrics, and what it was made from.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{aggregate::Spec, format::Fingerprint, source::Checkpoint};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Provenance {
    /// Several only if a merge was told to accept that.
    pub(crate) list_versions: BTreeSet<String>,
    pub(crate) is_icann_only: bool,
    /// The role or field that was counted. Inputs without records have none.
    pub(crate) field: Option<String>,
    /// Extra rules and filters, each under its option's name and in a canonical form.
    pub(crate) options: BTreeMap<String, String>,
    /// Those that gave records. They are saved in a frame of their own.
    #[serde(skip)]
    pub(crate) inputs: Vec<CountedInput>,
}

/// An input of a rollup. Saved rollups hold this in postcard encoding, so its layout is fixed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct CountedInput {
    /// For a file, its absolute path.
    pub(crate) name: String,
    /// Equal only for one unchanged file at one path, one read of a pipe, or one state.
    pub(crate) tag: Option<u64>,
    pub(crate) is_file: bool,
    pub(crate) content: Option<Fingerprint>,
    pub(crate) time_range: TimeRange,
}

/// From `--since` up to `--until`, in nanoseconds since 1970. The extreme values are open ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct TimeRange {
    since: i64,
    until: i64,
}

impl TimeRange {
    pub(super) fn overlaps(self, other: Self) -> bool {
        self.since < other.until && other.since < self.until
    }
}

impl Provenance {
    pub(crate) fn list_version(&self) -> String {
        self.list_versions.iter().map(String::as_str).collect::<Vec<_>>().join(" and ")
    }

    pub(crate) fn get_time_range(&self) -> TimeRange {
        let parse = |option: &str| self.options.get(option)?.parse::<Timestamp>().ok()?.as_nanosecond().try_into().ok();
        TimeRange { since: parse("--since").unwrap_or(i64::MIN), until: parse("--until").unwrap_or(i64::MAX) }
    }

    /// Widens `--since` and `--until` to cover those of `other`.
    pub(crate) fn extend_time_range(&mut self, other: &Self) {
        let [own_range, other_range] = [&*self, other].map(Self::get_time_range);
        for (option, is_wider) in
            [("--since", other_range.since < own_range.since), ("--until", other_range.until > own_range.until)]
        {
            if is_wider {
                self.options.remove(option);
                self.options.extend(other.options.get(option).map(|time| (option.to_owned(), time.clone())));
            }
        }
    }

    /// Adds the logs of a state, and the state itself.
    pub(crate) fn add_checkpoint(&mut self, checkpoint: &Checkpoint) {
        let state = CountedInput {
            name: String::new(),
            tag: Some(checkpoint.id),
            is_file: true,
            content: None,
            time_range: self.get_time_range(),
        };
        for log in &checkpoint.logs {
            self.inputs.push(CountedInput {
                name: log.path.clone(),
                tag: None,
                content: Some(log.fingerprint.clone()),
                ..state
            });
        }
        self.inputs.push(state);
    }

    pub(crate) fn sections(&self) -> &'static str {
        if self.is_icann_only { "icann" } else { "all" }
    }

    /// What has to be the same in rollups that are merged, other than the list's version.
    pub(crate) fn settings(&self, spec: &Spec) -> BTreeMap<String, String> {
        let own = [("sections", Some(self.sections().to_owned())), ("--field", self.field.clone())];
        own.into_iter()
            .filter_map(|(name, value)| Some((name.to_owned(), value?)))
            .chain(spec.list_settings())
            .chain(self.options.clone())
            .collect()
    }
}
