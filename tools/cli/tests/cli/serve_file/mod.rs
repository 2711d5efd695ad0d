//! `neap serve-file` and `neap pack`, through real sockets.

mod archives;
mod changes;
mod flags;
mod guards;
mod kills;
mod packed;
mod routes;

use std::ops::Range;

use crate::server::Server;
use crate::shell::Shell;

fn document(id: u32) -> String {
    format!(
        "{{\"id\":{id},\"text\":\"{}\"}}\n",
        format!("{:x}", id.wrapping_mul(2_654_435_761)).repeat(9)
    )
}

fn documents(ids: Range<u32>) -> String {
    ids.map(document).collect()
}

/// Serves `text`, from the file `f`, by the field `id`.
fn serve(text: impl AsRef<[u8]>, flags: &str) -> (Shell, Server) {
    let shell = Shell::new();
    shell.write("f", text);
    let server = restart(&shell, flags);
    (shell, server)
}

fn restart(shell: &Shell, flags: &str) -> Server {
    Server::of_file(shell, &format!("-key id -db db {flags} f"))
}

/// Sees that the server has those documents, and no others.
#[track_caller]
fn check_has(server: &Server, ids: Range<u32>) {
    assert_eq!(server.count(), ids.len() as u64);
    let pages = server.pages("/_/documents?limit=10000");
    let mut expected: Vec<_> = ids.clone().map(|id| (id.to_string(), document(id))).collect();
    expected.sort();
    let expected: String = expected.into_iter().map(|(_, document)| document).collect();
    assert!(pages.iter().map(|page| page.text()).collect::<String>() == expected);
    for id in ids.clone().step_by(ids.len() / 50 + 1).chain(ids.clone().last()) {
        assert_eq!(server.get(&format!("/{id}")).text(), document(id));
    }
    assert_eq!(server.get(&format!("/{}", ids.end)).status, 404);
}
