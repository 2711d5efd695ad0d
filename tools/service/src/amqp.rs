//! Publishes expiries to an AMQP queue. Each is acknowledged in its table once the broker has
//! confirmed it, so it arrives at least once. Writers never wait for any of this.

use std::convert::Infallible;
use std::error::Error;
use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::select_all;
use lapin::options::{BasicPublishOptions, ConfirmSelectOptions, QueueDeclareOptions};
use lapin::types::FieldTable;
use lapin::{BasicProperties, Channel, Confirmation, Connection, ConnectionProperties};
use neap::ErrorKind;
use neap::table::{Expired, Table};
use tokio::time::{sleep, timeout};

use crate::tables::event_json;
use crate::{Amqp, Service, statistics};

pub const SUBSCRIBER: &str = "amqp";
/// The most messages that await their confirmation.
const WINDOW: usize = 2048;
const CONNECT_TIME: Duration = Duration::from_secs(10);
const RETRY: Duration = Duration::from_secs(1);
const PERSISTENT: u8 = 2;

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

pub fn publishes(table: &Table) -> neap::Result<bool> {
    Ok(table.definition()?.expire_key.is_some() && !statistics::is_own(table)?)
}

pub async fn publish(service: Arc<Service>, target: Amqp, warn: fn(&str)) {
    let mut publisher = Publisher { service, target, warn, complaint: None };
    loop {
        let Err(cause) = publisher.converse().await;
        publisher.complain(&*cause);
        sleep(RETRY).await;
    }
}

struct Publisher {
    service: Arc<Service>,
    target: Amqp,
    warn: fn(&str),
    /// What has been told last, unless all has gone well since.
    complaint: Option<String>,
}

impl Publisher {
    /// Publishes over one connection, until that fails.
    async fn converse(&mut self) -> Result<Infallible> {
        let connecting = timeout(CONNECT_TIME, self.connect()).await;
        let (_connection, channel) = connecting.map_err(|_| "the broker does not answer")??;
        loop {
            let tables = self.service.tables.all();
            let news: Vec<_> = tables.iter().map(Table::news).collect();
            let (mut is_idle, mut is_sound) = (true, true);
            for table in &tables {
                match unpublished(table) {
                    Ok(expired) if expired.ids.is_empty() => {}
                    Ok(expired) => {
                        self.send(&channel, table, &expired).await?;
                        is_idle = false;
                    }
                    Err(error) if error.kind() == ErrorKind::SpaceDropped => {}
                    // One table's trouble must not hold up the others.
                    Err(error) => {
                        self.complain(&error);
                        is_sound = false;
                    }
                }
            }
            if is_sound && self.complaint.take().is_some() {
                (self.warn)("Expiries are published to AMQP again.");
            }
            tokio::select! {
                () = async {}, if !is_idle => {}
                () = sleep(RETRY), if !is_sound => {}
                () = self.service.tables.defined.notified() => {}
                _ = async { if news.is_empty() { pending().await } else { select_all(news).await } } => {}
            }
        }
    }

    async fn connect(&self) -> Result<(Connection, Channel)> {
        let properties = ConnectionProperties::default().with_connection_name("neap".into());
        let connection = Connection::connect_uri(self.target.broker.clone(), properties).await?;
        let declare = async |options| {
            let (channel, queue) = (connection.create_channel().await?, &*self.target.queue);
            channel
                .queue_declare(queue.into(), options, FieldTable::default())
                .await
                .map(|_| channel)
        };
        // A queue that is there is taken as it is, whatever its type and arguments.
        let channel =
            match declare(QueueDeclareOptions { passive: true, ..Default::default() }).await {
                Ok(channel) => channel,
                Err(_) => declare(QueueDeclareOptions::durable()).await?,
            };
        channel.confirm_select(ConfirmSelectOptions::default()).await?;
        Ok((connection, channel))
    }

    async fn send(&self, channel: &Channel, table: &Table, expired: &Expired) -> Result<()> {
        // Without this, a broker confirms a message for a queue that has been deleted.
        let options = BasicPublishOptions { mandatory: true, ..Default::default() };
        let mut confirmations = Vec::new();
        for (id, document) in expired.iter() {
            let properties = BasicProperties::default()
                .with_message_id(format!("{}/{id}", table.name()).into())
                .with_content_type("application/json".into())
                .with_delivery_mode(PERSISTENT);
            let (queue, body) = (&*self.target.queue, event_json(table, id, document));
            let sent = channel.basic_publish(
                "".into(),
                queue.into(),
                options,
                body.as_bytes(),
                properties,
            );
            confirmations.push((id, sent.await?));
        }
        let (mut confirmed, mut outcome) = (0, Ok(()));
        for (id, confirmation) in confirmations {
            outcome = match confirmation.await {
                Ok(Confirmation::Ack(None)) => Ok(()),
                Ok(_) => Err("the queue has refused a message, or is gone".into()),
                Err(error) => Err(error.into()),
            };
            if outcome.is_err() {
                break;
            }
            confirmed = id;
        }
        table.acknowledge(SUBSCRIBER, confirmed)?;
        outcome
    }

    fn complain(&mut self, cause: &dyn Error) {
        let complaint = format!("Cannot publish expiries to AMQP, so they wait: {cause}");
        if self.complaint.as_ref() != Some(&complaint) {
            (self.warn)(self.complaint.insert(complaint));
        }
    }
}

fn unpublished(table: &Table) -> neap::Result<Expired> {
    if !publishes(table)? {
        return Ok(Expired::default());
    }
    table.expired(table.subscribe(SUBSCRIBER)?, WINDOW, Duration::ZERO)
}
