//! What RocksDB's `ldb dump --hex` prints: `0xKEY ==> 0xVALUE` for each key, and then their number.

use neap::SpaceOptions;
use neap_lines::{Error, Line};

use super::{Reader, Record, check_count, check_ended};
use crate::encoding::from_hex;

const ARROW: &str = " ==> ";
const LAST_LINE: &str = "Keys in range: ";

pub fn is_first_line(line: &[u8]) -> bool {
    let line = String::from_utf8_lossy(line);
    !line.starts_with('{') && (line.contains(ARROW) || line.starts_with(LAST_LINE))
}

#[derive(Default)]
pub struct Dump {
    keys: u64,
    has_ended: bool,
}

impl Reader for Dump {
    fn read(&mut self, line: Line<'_>) -> Result<Option<Record>, Error> {
        let text = str::from_utf8(line.text).unwrap_or("?").trim_ascii();
        if text.is_empty() {
            return Ok(None);
        } else if self.has_ended {
            return Err(line.error("the dump has ended; restore each column family by itself"));
        } else if let Some(Ok(said)) = text.strip_prefix(LAST_LINE).map(str::parse) {
            check_count(line, said, self.keys)?;
            self.has_ended = true;
            return Ok(
                (said == 0).then(|| Record::Space { name: None, options: SpaceOptions::new() })
            );
        }
        check_ended(line)?;
        let pair = text
            .split_once(ARROW)
            .filter(|(key, value)| key.starts_with("0x") && value.starts_with("0x"));
        let (key, value) =
            pair.ok_or_else(|| line.error("it is not `0xKEY ==> 0xVALUE`; dump with --hex"))?;
        let decode = |name, digits: &str| {
            from_hex(digits.as_bytes())
                .map_err(|cause| line.error(format!("the {name} is {cause}")))
        };
        self.keys += 1;
        Ok(Some(Record::Entry {
            key: decode("key", key)?,
            value: decode("value", value)?,
            expiry: None,
        }))
    }

    fn is_whole(&self) -> bool {
        self.has_ended
    }
}
