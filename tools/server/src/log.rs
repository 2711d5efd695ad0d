//! The access log, in Apache's common format.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::path::Path;

use hyper::body::Body;
use hyper::header::CONTENT_LENGTH;

use crate::{Request, Response};

pub struct Log(File);

/// The half of a line that the request gives.
pub struct Entry<'a> {
    log: &'a Log,
    text: String,
    is_head: bool,
}

impl Log {
    pub fn open(path: &Path) -> Result<Self, String> {
        let file = if path == "-" {
            io::stdout().as_fd().try_clone_to_owned().map(File::from)
        } else {
            File::options().create(true).append(true).open(path)
        };
        file.map(Self).map_err(|cause| format!("cannot open the log {path:?}: {cause}"))
    }

    pub fn begin(&self, request: &Request) -> Entry<'_> {
        let (head, time) = (&request.head, jiff::Timestamp::now());
        let line = format!("{} {} {:?}", head.method, head.uri, head.version);
        let text = format!(
            r#"{} - - [{}] "{}""#,
            request.peer.to_canonical(),
            time.strftime("%d/%b/%Y:%H:%M:%S +0000"),
            line.as_bytes().escape_ascii()
        );
        Entry { log: self, text, is_head: request.is_head() }
    }
}

impl Entry<'_> {
    /// A line that cannot be written is lost, and the request is served all the same.
    pub fn end(self, response: &Response) {
        let declared = || response.headers().get(CONTENT_LENGTH)?.to_str().ok()?.parse().ok();
        let len = response.body().size_hint().exact().or_else(declared).filter(|_| !self.is_head);
        let len = len.map_or("-".into(), |len| len.to_string());
        let line = format!("{} {} {len}\n", self.text, response.status().as_str());
        let _ = (&self.log.0).write_all(line.as_bytes());
    }
}
