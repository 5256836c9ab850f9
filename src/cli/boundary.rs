//! `sitefold same-site`, `cookie` and `wildcard`: checks whose result is the exit status.

use clap::Subcommand;

use super::{list_source::ListSource, print};
use crate::{error::Error, host::Resolver, inspect::NotAHost};

#[derive(Subcommand)]
pub(super) enum CheckCommand {
    /// Say whether two hosts or URLs have the same site; exit with 0 for yes and 1 for no
    #[command(after_help = "Example:\n  sitefold same-site www.example.co.uk https://shop.example.co.uk/")]
    SameSite {
        /// A host or a URL
        first: String,
        /// Another
        second: String,
        #[command(flatten)]
        list: ListSource,
    },
    /// Say whether a host may set a cookie for a domain, by RFC 6265bis; exit with 0 for yes and 1 for no
    #[command(after_help = "Example:\n  sitefold cookie www.example.co.uk .co.uk")]
    Cookie {
        /// The host or URL that sets the cookie
        host: String,
        /// The cookie's Domain attribute
        domain: String,
        #[command(flatten)]
        list: ListSource,
    },
    /// Say whether a wildcard certificate name spans a public suffix; exit with 0 for yes and 1 for no
    #[command(after_help = "Example:\n  sitefold wildcard '*.github.io'")]
    Wildcard {
        /// The certificate's name
        name: String,
        #[command(flatten)]
        list: ListSource,
    },
}

impl CheckCommand {
    pub(super) fn run(self) -> Result<u8, Error> {
        let (Self::SameSite { list, .. } | Self::Cookie { list, .. } | Self::Wildcard { list, .. }) = &self;
        let (is_yes, reason) =
            list.with_resolver(|resolver| self.evaluate(resolver).map_err(|error| Error::Usage(error.to_string())))?;
        print(format!("{}: {reason}\n", if is_yes { "yes" } else { "no" }).as_bytes()).map(|()| u8::from(!is_yes))
    }

    fn evaluate(&self, mut resolver: Resolver<'_>) -> Result<(bool, String), NotAHost> {
        Ok(match self {
            Self::SameSite { first, second, .. } if resolver.same_site(first, second)? => {
                (true, format!("both have the site {}", resolver.site_of(first)?))
            }
            Self::SameSite { first, second, .. } => {
                (false, format!("the sites are {} and {}", resolver.clone().site_of(first)?, resolver.site_of(second)?))
            }
            Self::Cookie { host, domain, .. } => {
                resolver.cookie(host, domain).map(|it| (it.is_allowed(), it.to_string()))?
            }
            Self::Wildcard { name, .. } if resolver.wildcard_spans_suffix(name)? => {
                (true, "it spans a public suffix, so each name that it covers is a separate site".to_owned())
            }
            Self::Wildcard { name, .. } => (false, format!("it stays within the site {}", resolver.site_of(name)?)),
        })
    }
}
