//! Holds a running server to its OpenAPI description.

use std::cell::RefCell;
use std::collections::BTreeSet;

use boon::{Compiler, Schemas};
use serde_json::{Value, json};

use super::{Api, CONFIG, data};
use crate::server::Answer;
use crate::shell::Shell;

pub struct Description {
    json: Value,
    schemas: RefCell<(Compiler, Schemas)>,
}

impl Description {
    pub fn new(json: Value) -> Self {
        let mut compiler = Compiler::new();
        compiler.add_resource("urn:openapi", json.clone()).unwrap();
        Self { json, schemas: (compiler, Schemas::new()).into() }
    }

    /// Checks an exchange, and returns the name of its operation.
    #[track_caller]
    pub fn check(&self, line: &str, body: &[u8], answer: &Answer) -> String {
        let (method, target) = line.split_once(' ').unwrap();
        let path = target.split('?').next().unwrap();
        let fits = |template: &&String| {
            let (wanted, given): (Vec<_>, Vec<_>) =
                (template.split('/').collect(), path.splitn(6, '/').collect());
            wanted.len() == given.len()
                && wanted.iter().zip(given).all(|it| *it.0 == it.1 || it.0.starts_with('{'))
        };
        let template = self.json["paths"].as_object().unwrap().keys().find(fits).expect(line);
        let operation = format!("/paths/{}/{}", template.replace('/', "~1"), method.to_lowercase());
        let request = format!("{operation}/requestBody/content/application~1json/schema");
        if answer.status < 300 && self.json.pointer(&request).is_some() {
            self.validate(&request, &serde_json::from_slice(body).unwrap());
        }

        let mut response = format!("{operation}/responses/{}", answer.status);
        let listed =
            self.json.pointer(&response).unwrap_or_else(|| panic!("{line} gave {answer:?}"));
        listed["$ref"].as_str().inspect(|shared| response = shared[1..].into());
        match answer.header("content-type").and_then(|kind| kind.split(';').next()) {
            None => assert!(answer.body.is_empty() && listed.get("content").is_none()),
            Some(kind) => {
                let content = format!("{response}/content/{}", kind.replace('/', "~1"));
                assert!(self.json.pointer(&content).is_some(), "{line} gave {kind}");
                if kind == "application/json" {
                    self.validate(
                        &(content + "/schema"),
                        &serde_json::from_slice(&answer.body).unwrap(),
                    );
                } else if kind == "text/event-stream" {
                    data(answer.text().lines())
                        .for_each(|it| self.validate(&format!("{content}/x-event-data"), &it));
                }
            }
        }
        self.json.pointer(&operation).unwrap()["operationId"].as_str().unwrap().into()
    }

    #[track_caller]
    fn validate(&self, pointer: &str, value: &Value) {
        let (compiler, schemas) = &mut *self.schemas.borrow_mut();
        let place = format!("urn:openapi#{}", pointer.replace('{', "%7B").replace('}', "%7D"));
        let schema = compiler.compile(&place, schemas).unwrap();
        schemas.validate(value, schema).unwrap_or_else(|error| panic!("{value}: {error:#}"));
    }
}

#[test]
fn every_described_operation_works() {
    let shell = Shell::new();
    let api = Api::start(&shell, CONFIG, "");
    api.expire(0..1);
    api.set("seats", json!({"room": "a", "seat": 1, "user": "u"}));
    api.send("PUT /tables/new/definition", api.get("/tables/people/definition"));
    api.send("POST /batch", json!([{"op": "put", "space": "s", "key": "k", "value": "v"}]));
    let calls = "GET /ping, GET /version, GET /metrics, GET /replication, GET /openapi.json, GET /, GET /tables, \
        GET /tables/seats?hash=a&sort=1, GET /tables/seats/scan?hash=a, GET /tables/seats/indices/users?hash=u, \
        GET /tables/seats/indices/users/scan?hash=u, DELETE /tables/seats?hash=a&sort=1, \
        DELETE /tables/new/definition, GET /tables/seats/events?follow=0, PUT /tables/seats/subscribers/me, \
        GET /tables/seats/subscribers, DELETE /tables/seats/subscribers/me, GET /spaces, GET /spaces/s/keys, \
        PUT /consumers/me, PUT /spaces/s/keys/k, GET /spaces/s/keys/k, DELETE /spaces/s/keys/k, DELETE /spaces/s, \
        GET /changes?follow=0&consumer=me, GET /consumers, DELETE /consumers/me";
    calls.split(", ").for_each(|line| _ = api.call(line));

    let operations = api.description.json["paths"].as_object().unwrap().values();
    let operations = operations.flat_map(|path| path.as_object().unwrap().values());
    let described: BTreeSet<_> =
        operations.filter_map(|it| it["operationId"].as_str().map(String::from)).collect();
    assert_eq!(*api.used.borrow(), described);
}
