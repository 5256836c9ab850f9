//! Detects confusable names with the tables of UTS 39.

use unicode_security::{mixed_script::AugmentedScriptSet, skeleton};

use super::Resolution;

impl Resolution<'_> {
    /// Whether a label mixes scripts, as `аpple` does with its Cyrillic first letter. `None` unless this is a name.
    ///
    /// Digits and other characters that scripts share do not count. Chinese, Japanese and Korean may have Latin
    /// letters among them, as they do in ordinary writing.
    pub fn mixed_script(&self) -> Option<bool> {
        self.has_international_label(|label| {
            let others = AugmentedScriptSet::for_str(&label.replace(|letter: char| letter.is_ascii(), ""));
            AugmentedScriptSet::for_str(label).is_empty() && !(others.hanb || others.jpan || others.kore)
        })
    }

    /// Whether an international label imitates one in ASCII, as the Cyrillic `аррӏе` does. `None` unless this is a name.
    ///
    /// A name under an international top-level domain cannot pass for one in ASCII.
    pub fn lookalike(&self) -> Option<bool> {
        let imitates_ascii = |letter: char| {
            let imitated: Vec<char> = skeleton(letter.encode_utf8(&mut [0; 4])).collect();
            letter.is_ascii() || matches!(imitated[..], [only] if only.is_ascii_alphanumeric() || only == '-')
        };
        let is_under_ascii =
            || self.ascii_host().and_then(|host| host.rsplit('.').next()).is_some_and(|last| !last.starts_with("xn--"));
        self.has_international_label(|label| label.chars().all(imitates_ascii) && is_under_ascii())
    }

    fn has_international_label(&self, test: impl Fn(&str) -> bool) -> Option<bool> {
        self.public_suffix()?;
        let host = self.unicode_host()?;
        Some(!host.is_ascii() && host.split('.').any(|label| !label.is_ascii() && test(label)))
    }
}
