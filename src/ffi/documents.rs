//! The answer of a call on a table's rows.

use super::guard::quietly;
use super::pointer::{Handle, neap_bytes, take_back};
use crate::table::{Cursor, Documents};

/// One JSON document, in UTF-8 and on one line.
#[repr(C)]
pub struct neap_document {
    /// It has no NUL at its end. It is empty where there is no document.
    pub json: neap_bytes,
    /// The id of an expired document, or else 0.
    pub id: u64,
}

/// What a call on a table gives. Only Neap makes one, and later versions may add to its end. It and
/// all that it points to stay valid until neap_documents_free, whatever is closed meanwhile.
#[repr(C)]
pub struct neap_documents {
    pub items: *const neap_document,
    pub count: usize,
    /// The bytes of all the items, in order and with nothing between.
    pub joined: neap_bytes,
    /// For a scan, the cursor of the first row that is not here. It is empty at the end.
    pub next: neap_bytes,
}

/// A pointer to this is also one to what C sees of it.
#[repr(C)]
struct Answer {
    seen: neap_documents,
    _owned: (Vec<neap_document>, Documents, Vec<u8>),
}

impl Handle for Answer {
    const NAME: &str = "documents";
}

pub(super) fn give(documents: Documents, ids: &[u64], next: Option<Cursor>) -> *mut neap_documents {
    let item = |(place, json): (usize, &str)| neap_document {
        json: json.as_bytes().into(),
        id: ids.get(place).copied().unwrap_or(0),
    };
    let items: Vec<_> = documents.iter().enumerate().map(item).collect();
    let next = next.map(|Cursor(bytes)| bytes).unwrap_or_default();
    let seen = neap_documents {
        // An empty vector may have the address 8, which is fatal on a Go stack.
        items: if items.is_empty() { std::ptr::null() } else { items.as_ptr() },
        count: items.len(),
        joined: documents.joined().as_bytes().into(),
        next: next[..].into(),
    };
    super::pointer::give::<Answer>(Answer { seen, _owned: (items, documents, next) }).cast()
}

pub(super) fn give_each<'a>(each: impl IntoIterator<Item = &'a str>) -> *mut neap_documents {
    let mut documents = Documents::default();
    each.into_iter().for_each(|json| documents.push(json));
    give(documents, &[], None)
}

/// Frees the answer of a call on a table.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_documents_free(documents: *mut neap_documents) {
    quietly(|| drop(take_back(documents.cast::<Answer>())));
}
