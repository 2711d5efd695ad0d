//! Kills and failures during indexing and updates.

use std::process::Stdio;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;
use std::{fs, thread};

use neap::{Db, Options};

use super::{check_has, document, documents, restart, serve};
use crate::server::{Server, wait_until};
use crate::shell::Shell;

/// The state of the index `db`, as another process sees it.
fn state(shell: &Shell) -> Option<serde_json::Value> {
    let db = Db::open(shell.path("db"), Options::new().read_only(true)).ok()?;
    serde_json::from_slice(&db.space("served-file").ok()?.get("state").ok()??).ok()
}

#[test]
fn indexing_resumes_after_kills() {
    const COUNT: u32 = 300_000;
    for make in ["mv lines f", "neap pack lines f --format gzip", "neap pack lines f --format zstd"]
    {
        let shell = Shell::new();
        shell.write("lines", documents(0..COUNT));
        shell.ok(make);
        // It is stopped before each look, so that it cannot run past the moment for the kill.
        let kill_when = |is_due: &dyn Fn(&serde_json::Value) -> bool| {
            let mut command =
                shell.command("exec neap serve-file -key id -db db -addr 127.0.0.1:0 f");
            let mut process = command.stderr(Stdio::null()).spawn().unwrap();
            wait_until(|| {
                shell.ok(&format!("kill -CONT {0}; sleep 0.005; kill -STOP {0}", process.id()));
                state(&shell).is_some_and(|state| is_due(&state))
            });
            process.kill().unwrap();
            process.wait().unwrap();
            state(&shell).unwrap()
        };
        let offset = |state: &serde_json::Value| state["next"]["offset"].as_u64().unwrap();
        let first = kill_when(&|state| offset(state) > 0);
        let second = kill_when(&|state| offset(state) > offset(&first) + (4 << 20));
        assert_eq!((&second["id"], &second["is_complete"]), (&first["id"], &false.into()));
        kill_when(&|state| state["packed_keys"] != 0);
        check_has(&restart(&shell, ""), 0..COUNT);
        assert_eq!(state(&shell).unwrap()["id"], first["id"], "it never started again");
    }
}

#[test]
fn a_killed_update_is_all_there_or_not_at_all() {
    const SIZE: u32 = 2000;
    let mut random = fastrand::Rng::with_seed(8);
    let (shell, mut server) = serve("", "");
    for round in 0..25 {
        let (client, acknowledged) = (server.client.clone(), AtomicU32::new(server.count() as u32));
        let len = || fs::metadata(shell.path("f")).unwrap().len();
        let len_before = len();
        thread::scope(|scope| {
            scope.spawn(|| {
                let next =
                    || documents(acknowledged.load(SeqCst)..acknowledged.load(SeqCst) + SIZE);
                while let Ok(answer) =
                    client.try_send("POST /update?key=id", &[], next().as_bytes())
                {
                    answer.text();
                    acknowledged.fetch_add(SIZE, SeqCst);
                }
            });
            // Every other kill comes just as the file grows, before the index says so.
            wait_until(|| len() > len_before);
            thread::sleep(Duration::from_micros(random.u64(..20_000) * (round % 2)));
            drop(server);
        });
        server = restart(&shell, "");
        let (count, acknowledged) = (server.count() as u32, acknowledged.into_inner());
        assert!(
            count == acknowledged || count == acknowledged + SIZE,
            "{count} after {acknowledged}"
        );
        assert!(shell.read("f") == documents(0..count).as_bytes());
    }
    check_has(&server, 0..server.count() as u32);
}

/// Serves a file that may grow by only 20 KiB. Past that a signal kills, unless `trap` ignores it.
fn serve_near_limit(trap: &str) -> (Shell, Server) {
    let (shell, server) = serve(documents(0..170_000), "");
    server.stop(&shell);
    let limit_kib = shell.read("f").len() / 1024 + 20;
    let script = format!(
        "{trap} ulimit -c 0 -f {limit_kib}; exec neap serve-file -key id -db db -addr 127.0.0.1:0 f"
    );
    let server = Server::start(&shell, &script);
    (shell, server)
}

#[test]
fn half_an_update_is_cut_off_and_nothing_else_is() {
    let before = documents(0..170_000);
    for (is_appended_to, flags) in [(false, ""), (false, "-r [0-9]+"), (true, "")] {
        let (shell, server) = serve_near_limit("");
        assert!(
            server
                .try_send("POST /update?key=id", &[], documents(170_000..171_000).as_bytes())
                .is_err()
        );
        drop(server);
        assert!(shell.read("f").len() > before.len());
        if is_appended_to {
            shell.ok("echo mine >>f");
            shell.fails("neap serve-file -key id -db db -create-db-only f", 6, "line 170");
            assert!(shell.read("f").ends_with(b"mine\n"));
        } else {
            let server = restart(&shell, flags);
            assert!(server.notes.contains("Undoing") && shell.read("f") == before.as_bytes());
            assert_eq!((server.count(), server.get("/170000").status), (170_000, 404));
        }
    }
}

#[test]
fn a_failed_update_leaves_file_and_index_as_they_were() {
    let (shell, server) = serve_near_limit("trap '' XFSZ;");
    server.post("/update?key=id", documents(170_000..171_000)).refuses(500, "too large");
    assert!(shell.read("f") == documents(0..170_000).as_bytes());
    assert_eq!((server.count(), server.get("/170000").status), (170_000, 404));
    server.post("/update?key=id", document(170_000)).text();
    check_has(&server, 0..170_001);
}
