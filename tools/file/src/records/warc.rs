//! WARC records. Responses, resources and conversions are served whole, by their target's URI.

use std::io::{BufRead, Read};

use super::Gatherer;
use crate::Result;
use crate::index::Place;

const MAX_HEAD_BYTES: u64 = 1 << 20;
/// What follows each record's block.
const TRAILER: &[u8; 4] = b"\r\n\r\n";

#[derive(Default)]
struct Head {
    len: u64,
    is_served: bool,
    uri: Option<Vec<u8>>,
    block_len: Option<u64>,
}

pub fn gather(mut text: impl BufRead, gatherer: &mut Gatherer<'_>) -> Result {
    while let Some(&first) = text.fill_buf()?.first() {
        let offset = gatherer.offset();
        if matches!(first, b'\r' | b'\n') {
            text.consume(1);
            gatherer.pass(None, offset + 1)?;
            continue;
        }
        let head = read_head(&mut text, gatherer)?;
        let block_len = head.block_len.ok_or_else(|| gatherer.error("it has no Content-Length"))?;
        gatherer.skip(&mut text, block_len)?;
        let mut trailer = Vec::new();
        text.by_ref().take(TRAILER.len() as u64).read_to_end(&mut trailer)?;
        if trailer != TRAILER {
            return Err(gatherer.error("it does not end where its Content-Length says"));
        }
        let place = Place { offset, len: head.len + block_len + TRAILER.len() as u64 };
        let key = head.uri.as_deref().filter(|_| head.is_served);
        gatherer.pass(key.map(|key| (key, place)), offset + place.len)?;
    }
    Ok(())
}

fn read_head(text: &mut impl BufRead, gatherer: &Gatherer<'_>) -> Result<Head> {
    let (mut text, mut head, mut line) = (text.take(MAX_HEAD_BYTES), Head::default(), Vec::new());
    loop {
        line.clear();
        text.read_until(b'\n', &mut line)?;
        if head.len == 0 && !line.starts_with(b"WARC/") {
            return Err(gatherer.error("it does not start with WARC/"));
        } else if !line.ends_with(b"\n") {
            return Err(gatherer.error("its header does not end"));
        }
        head.len += line.len() as u64;
        if line.trim_ascii().is_empty() {
            return Ok(head);
        }
        let Some(colon) = line.iter().position(|&byte| byte == b':') else { continue };
        let value = line[colon + 1..].trim_ascii();
        match &line[..colon].to_ascii_lowercase()[..] {
            b"warc-type" => {
                head.is_served = matches!(value, b"response" | b"resource" | b"conversion");
            }
            b"warc-target-uri" => {
                // WARC 1.0's grammar has these brackets, and wget writes them.
                let bare = value.strip_prefix(b"<").and_then(|rest| rest.strip_suffix(b">"));
                head.uri = Some(bare.unwrap_or(value).to_vec());
            }
            b"content-length" => head.block_len = String::from_utf8_lossy(value).parse().ok(),
            _ => {}
        }
    }
}
