//! A primary and its backups, with no etcd.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use serde_json::json;

use super::{Node, eventually};
use crate::shell::Shell;

const CONFIG: &str = "
tables:
  seats: {fields: {room: string, until: integer}, hashKey: room, expireKey: until}
";

#[test]
fn a_backup_serves_what_its_primary_stores() {
    let shell = Shell::new();
    shell.write("neap.yml", CONFIG);
    let [mut primary, mut backup] = ["a", "b"].map(|name| Node::new(&shell, name));
    backup.follow(primary.lead("-c neap.yml"), "-c neap.yml");
    primary.send_json("PUT /tables/seats", json!({"$set": {"room": "hall"}})).json();
    primary.put("k", "v").json();
    backup.await_value("k", "v");
    assert_eq!(backup.get("/tables/seats?hash=hall").json(), json!({"room": "hall"}));
    backup.put("k", "w").refuses(403, &primary.url);
    backup.get("/changes?consumer=new").refuses(403, "read-only backup");

    let mut events = backup.stream("/tables/seats/events");
    primary.send_json("PUT /tables/seats", json!({"$set": {"room": "gone", "until": 1}})).json();
    assert!(events.find(|line| line.starts_with("data:")).unwrap().contains("gone"));
    let definition = primary.get("/tables/seats/definition").json();
    primary.send_json("PUT /tables/more/definition", definition).json();
    eventually(|| backup.get("/tables/more/info").status == 200);
    assert_eq!(primary.send("DELETE /tables/more/definition", &[]).status, 204);
    eventually(|| !backup.get("/tables").text().contains("more"));

    assert_eq!(primary.report()["backups"][0]["url"], backup.url);
    for (node, side) in [(&primary, "primary"), (&backup, "backup")] {
        let page = node.get("/metrics").text();
        for name in ["duration_seconds", "entry_bytes", "batch_bytes", "batch_entries"] {
            let start = format!("neap_replication_{name}_count{{side=\"{side}\"}} ");
            assert_ne!(page.lines().find_map(|line| line.strip_prefix(&start)).unwrap(), "0");
        }
        assert!(
            page.contains("neap_replication_lag_commits{") && page.contains("neap_table_rows{")
        );
        shell.write("page", page);
        shell.ok("promtool check metrics <page");
    }
    backup.stop();
    primary.stop();
    shell.ok("neap verify a && neap verify b && neap stats b && neap residency b");
}

#[test]
fn a_write_needs_its_backups_and_is_not_read_without_them() {
    let shell = Shell::new();
    let [mut primary, mut one, mut two] = ["a", "b", "c"].map(|name| Node::new(&shell, name));
    primary.lead("--min-backups 2 --ack-timeout 1");
    one.follow(&primary, "");
    two.follow(&primary, "");
    eventually(|| primary.put("k", "old").status == 200);
    one.await_value("k", "old");
    two.kill();
    primary.put("k", "new").refuses(504, "outcome of the write is unknown");
    for node in [&primary, &one] {
        assert_eq!(node.get("/spaces/s/keys/k").text(), "old");
    }
    two.follow(&primary, "");
    [&primary, &one, &two].iter().for_each(|node| node.await_value("k", "new"));
}

#[test]
fn puts_that_share_a_commit_each_get_their_own_outcome() {
    let shell = Shell::new();
    let [mut primary, mut backup] = ["a", "b"].map(|name| Node::new(&shell, name));
    backup.follow(primary.lead("--ack-timeout 1"), "").await_words("Following");
    let client = &primary.client;
    let put_at_once = |round: &str| -> Vec<_> {
        let put =
            |n| client.try_send(&format!("PUT /spaces/s/keys/{round}-{n}"), &[], b"v").unwrap();
        thread::scope(|scope| {
            let clients: Vec<_> = (0..32).map(|n| scope.spawn(move || put(n).status)).collect();
            clients.into_iter().map(|client| client.join().unwrap()).collect()
        })
    };
    eventually(|| put_at_once("first") == [204; 32]);
    backup.kill();
    assert!(put_at_once("second").iter().all(|status| [503, 504].contains(status)));
    assert_eq!(primary.entries().len(), 32);
}

#[test]
fn an_old_primary_is_fenced_and_returns_as_a_backup() {
    let shell = Shell::new();
    let [mut old, mut new, mut third] = ["a", "b", "c"].map(|name| Node::new(&shell, name));
    new.follow(old.lead("--ack-timeout 1"), "");
    eventually(|| old.put("k", "acknowledged").status == 200);
    new.kill();
    old.put("k", "in doubt").refuses(504, "unknown");

    third.follow(new.lead(""), "");
    eventually(|| new.put("other", "later").status == 200);
    assert_eq!(new.get("/spaces/s/keys/k").text(), "acknowledged");
    third.follow(&old, "");
    old.await_words("no longer the primary: epoch 1 is over");
    old.put("k", "fenced").refuses(403, "read-only backup");
    old.kill();
    shell.fails(
        "neap serve a --addr 127.0.0.1:0 --replication-addr 127.0.0.1:0",
        8,
        "give --follow",
    );

    old.follow(&new, "").await_value("other", "later");
    assert_eq!(old.entries(), new.entries());
    assert!(shell.ok("cat a/set-aside-1-*.jsonl").contains("in doubt"));
}

#[test]
fn a_new_backup_gets_a_copy_while_writes_go_on() {
    let shell = Shell::new();
    let db = shell.open("a");
    let space = db.space("s").unwrap();
    for n in 0..9000 {
        let mut batch = neap::Batch::new();
        batch.put(&space, format!("{:04}", n % 3000), format!("{n:01000}")).unwrap();
        db.commit_with(&batch, neap::Durability::Buffered).unwrap();
    }
    db.reclaim().and_then(|()| db.close()).unwrap();
    let [mut primary, mut backup] = ["a", "b"].map(|name| Node::new(&shell, name));
    primary.lead("--min-backups 0");
    let (client, is_done) = (primary.client.clone(), AtomicBool::new(false));
    thread::scope(|scope| {
        scope.spawn(|| {
            for n in (0..20_000).take_while(|_| !is_done.load(Relaxed)) {
                let answer = client.try_send(&format!("PUT /spaces/s/keys/new-{n}"), &[], b"v");
                assert_eq!(answer.unwrap().status, 204);
            }
        });
        backup.follow(&primary, "").await_value("2999", &format!("{:01000}", 8999));
        is_done.store(true, Relaxed);
    });
    backup.await_words("Copying the database");
    primary.put("last", "v").json();
    backup.await_value("last", "v");
    assert!(backup.entries() == primary.entries());
    assert_eq!(shell.ok("find a/replication b/replication -type f"), "");

    // A kill has come just after a whole copy arrived.
    backup.kill();
    shell.ok("neap backup a b/replication/ready && rm b/MANIFEST");
    backup.follow(&primary, "").await_value("last", "v");
}

#[test]
fn what_an_asynchronous_primary_alone_had_is_kept_when_it_returns() {
    let shell = Shell::new();
    let [mut old, mut new] = ["a", "b"].map(|name| Node::new(&shell, name));
    new.follow(old.lead("--min-backups 0"), "");
    old.put("k", "shared").json();
    new.await_value("k", "shared");
    new.stop();
    old.put("k", "only here").json();
    old.stop();

    old.follow(new.lead(""), "").await_words("promote this backup instead");
    old.follow(new.lead("--min-backups 0"), "").await_value("k", "shared");
    assert_eq!(shell.ok("neap get a/replication/set-aside-* s k").trim(), "only here");
}

#[test]
fn a_backup_of_another_database_is_refused() {
    let shell = Shell::new();
    shell.ok("neap put b s k mine");
    let [mut primary, mut stranger] = ["a", "b"].map(|name| Node::new(&shell, name));
    stranger.follow(primary.lead("--ack-timeout 1"), "").await_words("another database");
    primary.put("k", "v").refuses(504, "unknown");
    assert!(stranger.report()["problems"][0].as_str().unwrap().contains("another database"));
    stranger.stop();
    assert_eq!(shell.ok("neap get b s k").trim(), "mine");
}

#[test]
fn backups_need_the_token_and_check_the_certificate() {
    let shell = Shell::new();
    shell.ok("echo right >token; echo wrong >other; for name in own foreign; do
              openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout $name.key -out $name.pem \
              -subj /CN=$name -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:false 2>&1; done");
    let [mut primary, mut backup] = ["a", "b"].map(|name| Node::new(&shell, name));
    primary.lead("--token-file token --tls-cert own.pem --tls-key own.key");
    backup.follow(&primary, "--token-file other --tls-ca own.pem").await_words("bearer token");
    backup.follow(&primary, "--token-file token --tls-ca foreign.pem").await_words("certificate");
    backup.follow(&primary, "--token-file token --tls-ca own.pem").await_words("Following");
    let curl = "curl -sSf --cacert own.pem -H 'Authorization: Bearer right'";
    shell.ok(&format!("{curl} -X PUT -d v https://{}/spaces/s/keys/k", primary.address()));
    eventually(|| shell.run(&format!("{curl} {}/spaces/s/keys/k", backup.url)).stdout == b"v");
}

#[test]
fn flags_that_cannot_work_are_refused_before_a_database_is_made() {
    let shell = Shell::new();
    for (flags, words) in [
        ("--replication-addr 0.0.0.0:0", "not a loopback address"),
        ("--min-backups 1", "needs --replication-addr"),
        ("--follow localhost", "HOST:PORT"),
        ("--follow 127.0.0.1:1 --replication-addr 127.0.0.1:0", "cannot be used with"),
        ("--etcd http://127.0.0.1:1", "--cluster"),
        ("--etcd http://127.0.0.1:1 --cluster a/b", "a cluster's name"),
        (
            "--etcd http://127.0.0.1:1 --cluster c --no-token --replication-addr :0",
            "--advertise-replication",
        ),
        ("--follow 127.0.0.1:1 --tls-ca missing", "cannot read"),
    ] {
        shell.fails(&format!("neap serve db --addr 127.0.0.1:0 {flags}"), 2, words);
    }
    assert!(!shell.path("db").exists());
}
