//! Small puts that arrive together share a commit. A thread for each would spend more time on
//! waking and sleeping than on the write.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use neap::{Batch, Db, ErrorKind, Expiry, Result};
use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::task::spawn_blocking;

/// One commit is made while the one before waits for the disk or for backups.
const MAX_COMMITTERS: usize = 2;
const MAX_PUTS_PER_COMMIT: usize = 256;
/// A longer value gets a commit of its own, and holds up no others.
const MAX_SHARED_BYTES: usize = 16 << 10;

pub struct Put {
    pub space: String,
    pub key: Vec<u8>,
    pub value: Bytes,
    pub ttl: Option<Duration>,
}

#[derive(Clone, Default)]
pub struct Puts(Arc<Mutex<Queue>>);

#[derive(Default)]
struct Queue {
    waiting: VecDeque<(Put, oneshot::Sender<Result<()>>)>,
    committers: usize,
}

impl Puts {
    /// The put is made even if nobody awaits its outcome.
    pub fn submit(&self, db: &Db, put: Put) -> oneshot::Receiver<Result<()>> {
        let (sender, outcome) = oneshot::channel();
        if put.value.len() > MAX_SHARED_BYTES {
            let db = db.clone();
            spawn_blocking(move || sender.send(put.commit_alone(&db)));
            return outcome;
        }
        let mut queue = self.0.lock();
        queue.waiting.push_back((put, sender));
        if queue.committers < MAX_COMMITTERS {
            queue.committers += 1;
            let (own, db) = (self.clone(), db.clone());
            spawn_blocking(move || own.commit_all(&db));
        }
        outcome
    }

    fn commit_all(&self, db: &Db) {
        loop {
            let mut queue = self.0.lock();
            let count = queue.waiting.len().min(MAX_PUTS_PER_COMMIT);
            if count == 0 {
                return queue.committers -= 1;
            }
            let (puts, mut senders): (Vec<_>, Vec<_>) = queue.waiting.drain(..count).unzip();
            drop(queue);
            match commit(db, &puts) {
                // Those behind have waited for the same backups, and must not wait twice as long.
                Err(error) if error.kind() == ErrorKind::OutcomeUnknown => {
                    senders.extend(self.0.lock().waiting.drain(..).map(|(_, sender)| sender));
                    senders.into_iter().for_each(|sender| _ = sender.send(Err(error.clone())));
                }
                Ok(()) => senders.into_iter().for_each(|sender| _ = sender.send(Ok(()))),
                // It may be the fault of one alone.
                Err(_) => puts
                    .into_iter()
                    .zip(senders)
                    .for_each(|(put, sender)| _ = sender.send(put.commit_alone(db))),
            }
        }
    }
}

impl Put {
    fn commit_alone(self, db: &Db) -> Result<()> {
        let space = db.space(&self.space)?;
        match self.ttl {
            Some(ttl) => space.put_expiring(self.key, self.value, Expiry::After(ttl)),
            None => space.put(self.key, self.value),
        }
    }
}

fn commit(db: &Db, puts: &[Put]) -> Result<()> {
    let (mut batch, mut spaces) = (Batch::new(), HashMap::new());
    for Put { space, key, value, ttl } in puts {
        if !spaces.contains_key(space) {
            spaces.insert(space, db.space(space)?);
        }
        match ttl {
            Some(ttl) => batch.put_expiring(&spaces[space], key, value, Expiry::After(*ttl)),
            None => batch.put(&spaces[space], key, value),
        }?;
    }
    db.commit(&batch).map(drop)
}
