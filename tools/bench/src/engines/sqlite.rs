//! SQLite in WAL mode. Writers take turns on one connection, which is faster than racing for its
//! lock, and each reader has its own.

use std::ffi::{CStr, CString, c_int};
use std::path::Path;
use std::ptr::{null, null_mut};
use std::slice;
use std::sync::Mutex;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Result, bail};

use super::{Durability, Order, Seat, SeatTable, c_path};

bindings!("sqlite3.rs");
use sys::*;

/// Reads go through the mapping, and a larger cache or log only slows commits.
const SETTINGS: &str = "PRAGMA journal_mode=WAL; PRAGMA cache_size=-8000; PRAGMA temp_store=MEMORY; \
                        PRAGMA mmap_size=2000000000;";
const COLUMNS: &str = "room TEXT, user TEXT, host TEXT, seen INTEGER, until INTEGER, doc TEXT, PRIMARY KEY (room, user)";
const INDICES: &str = "CREATE INDEX by_host ON seats (host, seen); CREATE INDEX by_user ON seats (user, room); \
                       CREATE INDEX by_until ON seats (until);";

// The places in `STATEMENTS`.
const UPSERT: usize = 0;
const GET: usize = 1;
const BY_ROOM: usize = 2;
const BY_HOST: usize = 3;
const STATEMENTS: [&CStr; 4] = [
    c"INSERT INTO seats VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET host = excluded.host, \
      seen = excluded.seen, until = excluded.until, doc = json_patch(doc, excluded.doc) RETURNING doc",
    c"SELECT doc FROM seats WHERE room = ? AND user = ? AND +until > ?",
    c"SELECT doc FROM seats WHERE room = ? AND +until > ? ORDER BY user",
    c"SELECT doc FROM seats WHERE host = ? AND +until > ? ORDER BY seen",
];

pub struct Sqlite {
    path: CString,
    writer: Mutex<Connection>,
    /// The statement that sets its durability.
    syncs: &'static str,
}

pub struct Connection {
    db: *mut sqlite3,
    statements: Vec<*mut sqlite3_stmt>,
}

// SAFETY: a connection may move between threads, if one uses it at a time.
unsafe impl Send for Connection {}

enum Argument<'a> {
    Text(&'a str),
    Integer(i64),
}
use Argument::*;

impl Connection {
    fn open(path: &CStr, script: &str) -> Result<Self> {
        let mut connection = Self { db: null_mut(), statements: Vec::new() };
        let flags = (SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX) as c_int;
        // SAFETY: the strings end in NUL, and only an open connection prepares statements.
        unsafe {
            let status = sqlite3_open_v2(path.as_ptr(), &mut connection.db, flags, null());
            connection.check(status)?;
            connection.execute(&format!("{SETTINGS} {script}"))?;
            for sql in STATEMENTS {
                let mut statement = null_mut();
                connection.check(sqlite3_prepare_v2(
                    connection.db,
                    sql.as_ptr(),
                    -1,
                    &mut statement,
                    null_mut(),
                ))?;
                connection.statements.push(statement);
            }
        }
        Ok(connection)
    }

    fn check(&self, status: c_int) -> Result<()> {
        if status != SQLITE_OK as c_int {
            // SAFETY: the message is a string, and is copied before the next call.
            let message = unsafe { CStr::from_ptr(sqlite3_errmsg(self.db)) };
            bail!("SQLite: {}", message.to_string_lossy());
        }
        Ok(())
    }

    fn execute(&self, script: &str) -> Result<()> {
        let script = CString::new(script)?;
        // SAFETY: the connection is open, and the script ends in NUL.
        self.check(unsafe { sqlite3_exec(self.db, script.as_ptr(), None, null_mut(), null_mut()) })
    }

    /// Lends the first column of up to `limit` rows to `visit`.
    fn run(
        &mut self,
        which: usize,
        arguments: &[Argument<'_>],
        limit: usize,
        mut visit: impl FnMut(&[u8]),
    ) -> Result<()> {
        let statement = self.statements[which];
        // SAFETY: the arguments outlive the reset, and a column's bytes the call that they are lent to.
        unsafe {
            for (argument, place) in arguments.iter().zip(1..) {
                self.check(match argument {
                    Text(text) => sqlite3_bind_text(
                        statement,
                        place,
                        text.as_ptr().cast(),
                        text.len() as c_int,
                        None,
                    ),
                    Integer(number) => sqlite3_bind_int64(statement, place, *number),
                })?;
            }
            for _ in (0..limit).take_while(|_| sqlite3_step(statement) == SQLITE_ROW as c_int) {
                let bytes = sqlite3_column_blob(statement, 0).cast();
                visit(slice::from_raw_parts(bytes, sqlite3_column_bytes(statement, 0) as usize));
            }
            self.check(sqlite3_reset(statement))
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        // SAFETY: the handles are live, and are not used again.
        unsafe {
            self.statements.iter().for_each(|&statement| _ = sqlite3_finalize(statement));
            sqlite3_close(self.db);
        }
    }
}

impl Sqlite {
    /// `layout` ends the statement that creates the table.
    pub fn create(file: &Path, durability: Durability, layout: &str) -> Result<Self> {
        // Its counters take a global lock at each allocation. Only the first call can succeed.
        // SAFETY: this option takes one integer, and no other thread is in the library.
        unsafe { sqlite3_config(SQLITE_CONFIG_MEMSTATUS as c_int, 0) };
        let syncs = if durability == Durability::Synced {
            "PRAGMA synchronous=FULL;"
        } else {
            "PRAGMA synchronous=OFF;"
        };
        let script = format!("{syncs} CREATE TABLE seats ({COLUMNS}) {layout}; {INDICES}");
        let path = c_path(file)?;
        Ok(Self { writer: Connection::open(&path, &script)?.into(), path, syncs })
    }

    fn writer(&self) -> std::sync::MutexGuard<'_, Connection> {
        self.writer.lock().expect("no writer panics")
    }
}

fn now() -> Result<Argument<'static>> {
    Ok(Integer(SystemTime::now().duration_since(UNIX_EPOCH)?.as_millis() as i64))
}

impl SeatTable for Sqlite {
    type Reader = Connection;

    fn reader(&self) -> Result<Connection> {
        Connection::open(&self.path, "")
    }

    fn upsert(&self, seat: &Seat) -> Result<usize> {
        let Seat { room, user, host, seen, until, fields } = seat;
        let (arguments, mut len) = (
            [Text(room), Text(user), Text(host), Integer(*seen), Integer(*until), Text(fields)],
            0,
        );
        self.writer()
            .run(UPSERT, &arguments, usize::MAX, |document| len = document.len())
            .map(|()| len)
    }

    fn get(
        &self,
        reader: &mut Connection,
        room: &str,
        user: &str,
        visit: impl FnMut(&[u8]),
    ) -> Result<()> {
        reader.run(GET, &[Text(room), Text(user), now()?], 1, visit)
    }

    fn scan(
        &self,
        reader: &mut Connection,
        (order, hash): (Order, &str),
        limit: usize,
        visit: impl FnMut(&[u8]),
    ) -> Result<()> {
        let which = if matches!(order, Order::ByHost) { BY_HOST } else { BY_ROOM };
        reader.run(which, &[Text(hash), now()?], limit, visit)
    }

    fn preload(&self, write: impl FnOnce() -> Result<()>) -> Result<()> {
        self.writer().execute("PRAGMA cache_size=-1000000; BEGIN;")?;
        write()?;
        self.writer().execute(&format!("COMMIT; {SETTINGS}"))
    }

    fn sync(&self) -> Result<()> {
        self.writer().execute("PRAGMA synchronous=FULL; PRAGMA wal_checkpoint(TRUNCATE);")?;
        self.writer().execute(self.syncs)
    }

    fn settle(&self) -> Result<()> {
        self.writer().execute("PRAGMA optimize; PRAGMA wal_checkpoint(TRUNCATE);")
    }
}
