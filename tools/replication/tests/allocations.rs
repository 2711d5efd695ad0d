//! Counts what a primary and its backup allocate, gRPC included.

use std::alloc::{GlobalAlloc, Layout, System};
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use clap::Parser;
use neap::internals::Sizes;
use neap::{Durability, Options};
use neap_replication::Node;
use neap_server::Door;
use tempfile::TempDir;

static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);

struct Counting;

#[global_allocator]
static HEAP: Counting = Counting;

// SAFETY: every call goes to the system's allocator as it is, and counting allocates nothing.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.fetch_add(1, Relaxed);
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are the same.
        unsafe { System.dealloc(block, layout) }
    }
}

#[derive(Parser)]
struct Flags {
    #[command(flatten)]
    server: neap_server::Settings,
    #[command(flatten)]
    replication: neap_replication::Settings,
}

fn start(flags: &str) -> (TempDir, Arc<Node>) {
    let Flags { server, replication } = Flags::parse_from(format!("neap {flags}").split(' '));
    let plan = replication.plan(&server, &Door::new(&server, "127.0.0.1:0", &[]).unwrap());
    let sizes = Sizes { first_segment_bytes: 64 << 20, tick_ms: 1 << 30, ..Sizes::default() };
    let (dir, options) =
        (TempDir::new().unwrap(), Options::new().durability(Durability::Buffered).sizes(sizes));
    let node = Node::open(dir.path(), options, plan.unwrap().unwrap(), |_| ()).unwrap();
    node.start("http://127.0.0.1:0").unwrap();
    (dir, node)
}

fn batches_sent(node: &Node) -> u64 {
    let families = node.collect_metrics();
    let entries = families.iter().find(|it| it.name() == "neap_replication_batch_entries").unwrap();
    let sent = entries.get_metric().iter().find(|it| it.get_label()[0].value() == "primary");
    sent.unwrap().get_histogram().get_sample_count()
}

#[test]
fn allocations_follow_the_batches_and_not_their_entries() {
    const COMMITS: u64 = 200_000;
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let (_here, primary) = start(&format!("--replication-addr {address} --min-backups 0"));
    let space = primary.db().space("s").unwrap();
    (0..COMMITS).for_each(|n| space.put(n.to_be_bytes(), [0; 100]).unwrap());

    let (_there, backup) = start(&format!("--follow {address}"));
    let (db, before, start) = (backup.db(), ALLOCATIONS.load(Relaxed), Instant::now());
    while db.last_unreported() <= COMMITS {
        assert!(start.elapsed() < Duration::from_secs(120), "the backup never caught up");
        std::thread::sleep(Duration::from_millis(1));
    }
    let (allocations, batches) =
        ((ALLOCATIONS.load(Relaxed) - before) as u64, batches_sent(&primary));
    println!("{allocations} allocations for {COMMITS} commits in {batches} batches");
    assert!(COMMITS / batches > 5000 && allocations < 100 * batches);
    backup.stop().and(primary.stop()).unwrap();
}
