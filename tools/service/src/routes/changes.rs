//! The change feed of the plain spaces as server-sent events, and its consumers.

use std::time::Duration;

use neap::table::SPACE_PREFIX;
use neap::{Db, Feed};
use neap_server::{Events, Method, Request, Response, Result, blocking, json};
use tokio::time::sleep;

use super::{no_content, number, refusal, switch, text};
use crate::Service;

const BYTES_PER_READ: usize = 256 << 10;
const CHANGES_PER_READ: usize = 16_384;
/// A feed's own wait would hold a thread for each client.
const POLL: Duration = Duration::from_millis(10);

struct Reader {
    db: Db,
    feed: Feed,
    follows: bool,
}

pub async fn follow(service: &Service, request: Request) -> Result<Response> {
    request.allow("GET")?;
    let query = request.query().only(&["after", "consumer", "follow"])?;
    let (seen, follows) = (request.last_event_id()?, switch(&query, "follow", true)?);
    let (db, asked, consumer) =
        (service.db.clone(), number(&query, "after")?, text(&query, "consumer")?);
    let first = blocking(move || {
        let open = || match (consumer, seen.or(asked)) {
            (Some(name), after) => advance(&db, &name, after),
            (None, Some(after)) => db.changes_after(after),
            (None, None) => db.changes_after(db.snapshot()?.sequence()),
        };
        let (feed, mut start) = (open().map_err(refusal)?, Events::default());
        start.mark(feed.position());
        Reader { feed, db, follows }.read(start)
    });
    Ok(request.stream_events(first.await?, Reader::next))
}

impl Reader {
    /// Gives what is ready.
    fn read(mut self, mut events: Events) -> Result<(Events, Option<Self>)> {
        let (mut last_id, mut room) = (self.feed.position(), 0..CHANGES_PER_READ);
        let taken = self.feed.read(Duration::ZERO, |entry| {
            let has_room = events.len_bytes() < BYTES_PER_READ && room.next().is_some();
            if has_room && !entry.space.starts_with(SPACE_PREFIX) {
                let id = entry.ends_commit.then_some(entry.sequence);
                last_id = id.unwrap_or(last_id);
                events.push(id, serde_json::json!(entry));
            }
            has_room
        });
        // The client must be able to get past commits that it is not shown.
        if self.feed.position() > last_id {
            events.mark(self.feed.position());
        }
        let goes_on = taken.map_err(refusal)? > 0 || self.follows;
        Ok((events, goes_on.then_some(self)))
    }

    async fn next(self) -> Result<(Events, Option<Self>)> {
        while self.follows
            && self.db.snapshot().map_err(refusal)?.sequence() <= self.feed.position()
        {
            sleep(POLL).await;
        }
        blocking(|| self.read(Events::default())).await
    }
}

pub async fn consumer(service: &Service, name: String, request: Request) -> Result<Response> {
    request.allow("PUT, DELETE")?;
    let (db, after) = (service.db.clone(), number(&request.query().only(&["after"])?, "after")?);
    if request.head.method == Method::DELETE {
        return blocking(move || db.remove_consumer(&name).map(|()| no_content()).map_err(refusal))
            .await;
    }
    let feed = blocking(move || advance(&db, &name, after).map_err(refusal)).await?;
    json(&serde_json::json!({ "after": feed.position() }))
}

/// Makes a consumer if it is new, and acknowledges what it has `seen`.
fn advance(db: &Db, name: &str, seen: Option<u64>) -> neap::Result<Feed> {
    // This refuses a number that is too great, before a consumer is left behind.
    seen.map(|sequence| db.changes_after(sequence)).transpose()?;
    let mut feed = db.consumer(name)?;
    seen.map_or(Ok(()), |sequence| feed.acknowledge(sequence)).map(|()| feed)
}
