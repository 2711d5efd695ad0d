//! Tables as wholes.

use std::collections::BTreeMap;
use std::sync::Arc;

use neap::ErrorKind;
use neap::table::Table;
use neap_server::{Method, Request, Response, Result, blocking, json};
use serde_json::{Value, json};

use super::{json_text, no_content, table_refusal};
use crate::Service;

pub fn list(service: &Service) -> Result<Response> {
    let tables = service.tables.all().iter().map(describe).collect::<Vec<_>>().into_iter();
    let is_there =
        |it: &neap::Result<_>| !it.as_ref().is_err_and(|it| it.kind() == ErrorKind::SpaceDropped);
    let tables: neap::Result<Vec<_>> = tables.filter(is_there).collect();
    json(&json!({ "tables": tables.map_err(table_refusal)? }))
}

pub fn info(table: &Table) -> Result<Response> {
    json(&describe(table).map_err(table_refusal)?)
}

fn describe(table: &Table) -> neap::Result<Value> {
    let (definition, mut sizes) = (table.definition()?, BTreeMap::new());
    for index in definition.sub_indices.keys() {
        match table.count_in(index) {
            // It has just been removed.
            Err(error) if error.kind() == ErrorKind::InvalidArgument => {}
            size => _ = sizes.insert(index, size?),
        }
    }
    Ok(json!({
        "name": table.name(),
        "size": table.count()?,
        "subIndices": sizes,
        "expireKeyRequired": definition.expire_key_required,
    }))
}

pub async fn definition(
    service: &Arc<Service>,
    name: String,
    table: Result<Table>,
    mut request: Request,
) -> Result<Response> {
    request.allow("GET, HEAD, PUT, DELETE")?;
    let service = service.clone();
    let table = match request.head.method {
        Method::PUT => {
            let definition = json_text(&request.body().await?)?.parse().map_err(table_refusal)?;
            let gate = service.tables.gate(&name).write_owned().await;
            blocking(move || {
                let _gate = gate;
                service.tables.define(&name, &definition).map_err(table_refusal)
            })
            .await
        }
        Method::DELETE => {
            table?;
            blocking(move || service.tables.remove(&name).map_err(table_refusal)).await?;
            return Ok(no_content());
        }
        _ => table,
    };
    json(&table?.definition().map_err(table_refusal)?)
}
