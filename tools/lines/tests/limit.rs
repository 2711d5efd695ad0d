//! A line that never ends is refused.

use std::io::{self, Read};

use neap_lines::Chunks;

#[test]
fn an_endless_line_is_refused_after_the_lines_before_it() {
    let mut chunks = Chunks::new((&b"one\ntwo\n"[..]).chain(io::repeat(b'x')), 1 << 20);
    let first = chunks.next().unwrap().unwrap();
    assert_eq!(first.lines().map(|line| line.text).collect::<Vec<_>>(), [b"one", b"two"]);
    let error = chunks.next().unwrap().err().unwrap();
    assert_eq!(error.to_string(), "line 3: it is longer than the limit of 1048576 bytes");
    assert!(chunks.next().is_none());
}
