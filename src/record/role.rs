//! What a field means in a log, whatever its name.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Role {
    Host,
    Referer,
    Client,
    Status,
    Bytes,
    Duration,
    Time,
}

impl Role {
    pub(crate) const ALL: [Self; 7] =
        [Self::Host, Self::Referer, Self::Client, Self::Status, Self::Bytes, Self::Duration, Self::Time];

    pub(crate) fn name(self) -> &'static str {
        ["host", "referer", "client", "status", "bytes", "duration", "time"][self as usize]
    }

    pub(crate) fn from_name(name: &str) -> Option<Self> {
        let name = if name.eq_ignore_ascii_case("referrer") { "referer" } else { name };
        Self::ALL.into_iter().find(|role| role.name().eq_ignore_ascii_case(name))
    }
}
