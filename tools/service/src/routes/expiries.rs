//! A table's expiries as server-sent events, and its subscribers.

use std::time::Duration;

use neap::table::Table;
use neap_server::{Events, Method, Query, Request, Response, Result, blocking, json};

use super::{no_content, number, switch, table_refusal, text};
use crate::tables::event_json;

const EVENTS_PER_READ: usize = 1024;

struct Reader {
    table: Table,
    after: u64,
    follows: bool,
}

pub async fn follow(table: Table, request: Request) -> Result<Response> {
    request.allow("GET")?;
    let query = request.query().only(&["after", "subscriber", "follow"])?;
    let (seen, follows) = (request.last_event_id()?, switch(&query, "follow", true)?);
    let first = blocking(move || {
        let seen = seen.or(after(&table, &query)?);
        let position = text(&query, "subscriber")?.map(|name| advance(&table, &name, seen));
        let after = position.transpose()?.or(seen).unwrap_or(0);
        // Otherwise a client that loses the connection before any event would start at a later now.
        let mut start = Events::default();
        start.mark(after);
        Reader { table, after, follows }.read(start)
    });
    Ok(request.stream_events(first.await?, Reader::next))
}

impl Reader {
    /// Gives what is ready.
    fn read(mut self, mut events: Events) -> Result<(Events, Option<Self>)> {
        let expired = self.table.expired(self.after, EVENTS_PER_READ, Duration::ZERO);
        for (id, document) in expired.map_err(table_refusal)?.iter() {
            events.push(Some(id), event_json(&self.table, id, document));
            self.after = id;
        }
        let goes_on = self.follows || events.len_bytes() > 0;
        Ok((events, goes_on.then_some(self)))
    }

    async fn next(self) -> Result<(Events, Option<Self>)> {
        let news = self.table.news();
        let (events, reader) = blocking(|| self.read(Events::default())).await?;
        if events.len_bytes() == 0 && reader.is_some() {
            news.await;
        }
        Ok((events, reader))
    }
}

pub async fn subscriber(table: Table, name: String, request: Request) -> Result<Response> {
    request.allow("PUT, DELETE")?;
    let after = after(&table, &request.query().only(&["after"])?)?;
    if request.head.method == Method::DELETE {
        return blocking(move || {
            table.unsubscribe(&name).map(|()| no_content()).map_err(table_refusal)
        })
        .await;
    }
    let position = blocking(move || advance(&table, &name, after)).await?;
    json(&serde_json::json!({ "after": position }))
}

fn after(table: &Table, query: &Query) -> Result<Option<u64>> {
    match query.get("after") {
        Some(b"now") => Ok(Some(*table.expiry_ids().map_err(table_refusal)?.end())),
        _ => number(query, "after"),
    }
}

/// Makes a subscriber if it is new, acknowledges what it has `seen`, and returns its position.
fn advance(table: &Table, name: &str, seen: Option<u64>) -> Result<u64> {
    let advance = || {
        // This refuses an id that is too great, before a subscriber is left behind.
        if let Some(id) = seen.filter(|id| table.expiry_ids().is_ok_and(|ids| id > ids.end())) {
            table.expired(id, 1, Duration::ZERO)?;
        }
        let position = table.subscribe(name)?.max(seen.unwrap_or(0));
        table.acknowledge(name, position).map(|()| position)
    };
    advance().map_err(table_refusal)
}
