//! A copy of the whole database, for a backup that the log cannot bring up to date.
//!
//! It arrives in `incoming`, beside the old database. Once it is whole that is renamed `ready`, and
//! from then on any opening finishes putting it in the old one's place.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;

use neap::replication::WORK_FOLDER;
use neap::{Db, ErrorKind, Linking, Options};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Response, Status};

use crate::grpc::{self, Target};
use crate::wire::{self, Piece};
use crate::worker::Waiter;
use crate::{Node, Result};

const INCOMING: &str = "incoming";
const READY: &str = "ready";
const OUTGOING: &str = "outgoing";
const PIECE_BYTES: u64 = 1 << 20;

type Outgoing = Result<Piece, Status>;

/// What becomes of the database that a copy replaces.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Old {
    /// It has nothing that the copy lacks.
    Discarded,
    SetAside,
}

/// Opens the database in `dir`, having finished or cleared away what copies have left there.
pub fn open_database(dir: &Path, options: &Options) -> Result<Db> {
    let work = dir.join(WORK_FOLDER);
    if work.join(READY).exists() {
        neap::destroy(dir)?;
        Db::open(work.join(READY), Options::new().read_only(true))?.backup(dir)?;
        rename(&work, READY, INCOMING)?;
    }
    let db = Db::open(dir, options.clone())?;
    [INCOMING, OUTGOING].into_iter().try_for_each(|name| remove(&work.join(name)))?;
    Ok(db)
}

/// The node's database. It is closed while a copy takes its place, and stays so if that fails.
pub fn reopen_if_closed(node: &Node) -> Result<Db, Status> {
    if node.db().now().is_err_and(|error| error.kind() == ErrorKind::Closed) {
        let db = open_database(&node.dir, &node.options).map_err(failure)?;
        node.state.send_modify(|state| (state.db, state.copies) = (db, state.copies + 1));
    }
    Ok(node.db())
}

pub fn send(node: &Arc<Node>) -> Result<Response<ReceiverStream<Outgoing>>, Status> {
    static COPIES: AtomicU64 = AtomicU64::new(0);
    let primary = node.primary().ok_or_else(|| Status::unavailable("it is not the primary"))?;
    let folder =
        node.dir.join(WORK_FOLDER).join(OUTGOING).join(COPIES.fetch_add(1, Relaxed).to_string());
    let ((sender, receiver), network) = (mpsc::channel(2), node.network.clone());
    thread::Builder::new().name("neap-copy".into()).spawn(move || {
        let send = || {
            let hold = primary.db.changes_after(primary.db.snapshot()?.sequence())?;
            send_files(&primary.db, &folder, &sender)?;
            primary.hold_log(&network, hold.position());
            Ok(())
        };
        let outcome: Result = send();
        let _ = remove(&folder);
        let _ = sender.blocking_send(outcome.map(|()| Piece::default()).map_err(failure));
    })?;
    Ok(Response::new(ReceiverStream::new(receiver)))
}

/// Most of the files are hard links, so the copy takes little time and room.
fn send_files(db: &Db, folder: &Path, sender: &mpsc::Sender<Outgoing>) -> Result {
    fs::create_dir_all(folder)?;
    let goes_on =
        |_| if sender.is_closed() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
    db.backup_with(folder, Linking::WherePossible, goes_on)?;
    for entry in fs::read_dir(folder)? {
        let (entry, mut is_over) = (entry?, false);
        let (mut file, name) =
            (File::open(entry.path())?, entry.file_name().to_string_lossy().into_owned());
        while !is_over {
            let mut bytes = Vec::with_capacity(PIECE_BYTES as usize);
            is_over = (&mut file).take(PIECE_BYTES).read_to_end(&mut bytes)? < PIECE_BYTES as usize;
            let piece = Piece { name: name.clone(), bytes: bytes.into() };
            sender.blocking_send(Ok(piece)).map_err(|_| "the backup has gone")?;
        }
    }
    Ok(())
}

/// Puts a copy of the database of `primary` in the place of the node's.
pub fn fetch(node: &Node, primary: &Target, waiter: &mut Waiter, old: Old) -> Result<(), Status> {
    (node.warn)(&format!("Copying the database from {}", primary.address));
    let (work, db) = (node.dir.join(WORK_FOLDER), node.db());
    let incoming = work.join(INCOMING);
    let mut replace = || {
        remove(&incoming).and_then(|()| fs::create_dir_all(&incoming))?;
        receive(&incoming, primary, waiter)?;
        let (own, copy) =
            (db.replica()?, Db::open(&incoming, Options::new().read_only(true))?.replica()?);
        let is_blank = own.sequence == 0 && own.epoch == 0;
        if !is_blank && (copy.database != own.database || copy.epoch < own.epoch) {
            Err("it is of another database, or of an earlier epoch")?;
        }
        if old == Old::SetAside {
            let aside = work.join(format!("set-aside-{}-{}", own.epoch, own.sequence));
            db.backup(&aside)?;
            (node.warn)(&format!(
                "The database has writes that the primary lacks, and is set aside in {aside:?}"
            ));
        }
        File::open(&node.dir)?.sync_all()?;
        node.state.send_modify(|state| state.is_readable = false);
        // A database that cannot be closed cleanly is about to go anyway.
        let _ = db.close();
        Ok(rename(&work, INCOMING, READY)?)
    };
    let outcome: Result = replace();
    outcome.map_err(failure).inspect_err(|_| drop(remove(&incoming)))?;
    reopen_if_closed(node).map(drop)
}

fn receive(folder: &Path, primary: &Target, waiter: &mut Waiter) -> Result {
    let mut client = waiter.wait(primary.connect())?;
    let mut pieces = waiter.wait(client.call(wire::COPY, tokio_stream::once(())))?;
    let mut open = None::<(PathBuf, File)>;
    loop {
        let Piece { name, bytes } = waiter.wait(grpc::next(&mut pieces))?;
        let path = folder.join(&name);
        open.take_if(|(own, _)| *own != path).map(|(_, file)| file.sync_all()).transpose()?;
        if name.is_empty() {
            return Ok(File::open(folder)?.sync_all()?);
        } else if Path::new(&name).file_name() != Some(name.as_ref()) {
            Err(format!("{name:?} is not the name of a file"))?;
        }
        let (_, file) = match &mut open {
            Some(open) => open,
            None => open.insert((path.clone(), File::create_new(path)?)),
        };
        file.write_all(&bytes)?;
    }
}

fn rename(work: &Path, from: &str, to: &str) -> io::Result<()> {
    fs::rename(work.join(from), work.join(to))?;
    File::open(work)?.sync_all()
}

fn remove(folder: &Path) -> io::Result<()> {
    if folder.exists() { fs::remove_dir_all(folder) } else { Ok(()) }
}

fn failure(cause: crate::Error) -> Status {
    cause.downcast().map_or_else(
        |cause| Status::internal(format!("cannot copy the database: {cause}")),
        |status| *status,
    )
}
