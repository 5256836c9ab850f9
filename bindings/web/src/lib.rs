//! What the lookup page calls. The page writes its text into the buffer, calls `answer`, and reads the buffer.

use std::cell::RefCell;

use serde_json::json;
use sitefold::{Explanation, Resolver, Sections, SuffixList};

thread_local! {
    static BUFFER: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// Gives the buffer this length, and returns its address.
#[unsafe(no_mangle)]
pub extern "C" fn buffer(len: usize) -> *mut u8 {
    BUFFER.with_borrow_mut(|buffer| {
        buffer.resize(len, 0);
        buffer.as_mut_ptr()
    })
}

/// The buffer holds a request name, then one value per line. Returns the length of the response that replaces them.
#[unsafe(no_mangle)]
pub extern "C" fn answer(is_icann_only: bool) -> usize {
    let sections = if is_icann_only { Sections::IcannOnly } else { Sections::All };
    BUFFER.with_borrow_mut(|buffer| {
        *buffer = respond(&String::from_utf8_lossy(buffer), Resolver::new(SuffixList::bundled()).sections(sections));
        buffer.len()
    })
}

fn respond(request: &str, mut resolver: Resolver<'_>) -> Vec<u8> {
    let mut lines = request.split('\n');
    let json = match lines.next() {
        Some("rows") => lines.map(|value| json!(resolver.explain(value).table_row())).collect(),
        Some("details") => lines.map(|value| json!(resolver.explain(value).details())).collect(),
        Some("kinds") => lines.map(|value| resolver.resolve(value).host_kind().name()).collect(),
        Some("csv") => {
            let mut csv = Explanation::header(b',').into_bytes();
            lines.for_each(|value| resolver.explain(value).push_cells(b',', &mut csv));
            return csv;
        }
        _ => {
            let list = SuffixList::bundled();
            let counts: Vec<_> =
                list.rule_counts().into_iter().map(|(section, counts)| (section.name(), counts)).collect();
            json!({
                "header": Explanation::TABLE_HEADER, "version": list.version(), "counts": counts,
                "source": SuffixList::SOURCE, "licence": SuffixList::LICENCE,
            })
        }
    };
    json.to_string().into()
}
