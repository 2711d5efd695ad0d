//! Parses chunks on several threads, and keeps their order.

use std::io::Read;
use std::num::NonZero;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::thread;

use parking_lot::{Condvar, Mutex};

use crate::{Chunk, Chunks, Error};

/// Reading and consuming are serial, so more threads would only wait.
const MAX_THREADS: usize = 16;

/// Whose turn it is to consume.
struct Turn<C, E> {
    chunk: u64,
    consume: C,
    /// The error or the panic that has stopped the work.
    stop: Option<thread::Result<E>>,
}

impl<R: Read + Send> Chunks<R> {
    /// Has `parse` work on several chunks at once, and gives its results to `consume` in order,
    /// until that fails. Each thread holds one chunk, which bounds the memory.
    pub fn process<T, E: From<Error> + Send>(
        self,
        parse: impl Fn(&Chunk) -> T + Sync,
        consume: impl FnMut(T) -> Result<(), E> + Send,
    ) -> Result<(), E> {
        let chunks = Mutex::new((0..).zip(self));
        let (turn, turned) = (Mutex::new(Turn { chunk: 0, consume, stop: None }), Condvar::new());
        let work = || {
            while let Some((number, chunk)) = { chunks.lock().next() } {
                let parsed = catch_unwind(AssertUnwindSafe(|| chunk.map(|chunk| parse(&chunk))));
                let mut turn = turn.lock();
                turned.wait_while(&mut turn, |turn| turn.chunk < number && turn.stop.is_none());
                if turn.stop.is_none() {
                    let consume = |parsed: Result<T, Error>| {
                        catch_unwind(AssertUnwindSafe(|| -> Result<(), E> {
                            (turn.consume)(parsed?)
                        }))
                    };
                    turn.stop = parsed.and_then(consume).map(Result::err).transpose();
                }
                turn.chunk += 1;
                turned.notify_all();
                if turn.stop.is_some() {
                    return;
                }
            }
        };
        // Twice the cores, so that none is idle while a thread waits its turn.
        let threads =
            (2 * thread::available_parallelism().map_or(1, NonZero::get)).min(MAX_THREADS);
        thread::scope(|scope| (0..threads).for_each(|_| _ = scope.spawn(work)));
        match turn.into_inner().stop {
            None => Ok(()),
            Some(stop) => Err(stop.unwrap_or_else(|panic| resume_unwind(panic))),
        }
    }
}
