//! The manual's commands run as they are written.

use std::fs;

use crate::dumps::make_peers;
use crate::server::Server;
use crate::shell::{Shell, repository};

/// Runs each `sh` block of a page, and each command of a `console` block, whose output must be as
/// shown. Returns how many it ran.
fn follow(shell: &Shell, page: &str) -> usize {
    let text = fs::read_to_string(repository().join(page)).unwrap();
    follow_with(shell, &text, |command| shell.ok(&format!("exec 2>&1; {command}")))
}

fn follow_with(shell: &Shell, text: &str, mut run: impl FnMut(&str) -> String) -> usize {
    let mut count = 0;
    for block in text.split("```").skip(1).step_by(2) {
        let (language, body) = block.split_once('\n').unwrap();
        if language == "sh" {
            shell.ok(body);
            count += 1;
            continue;
        }
        assert_eq!(language, "console");
        for step in format!("\n{}", body.trim_end()).split("\n$ ").skip(1) {
            let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
            assert_eq!(run(command).trim_end(), shown, "{command}");
            count += 1;
        }
    }
    count
}

#[test]
fn the_page_of_the_program() {
    assert!(follow(&Shell::new(), "docs/cli.md") > 15);
}

/// As `follow`, for a page that starts a server at `address`. It gets a free port instead.
fn follow_server(page: &str, address: &str) -> usize {
    let (shell, mut server) = (Shell::new(), None::<Server>);
    let text = fs::read_to_string(repository().join(page)).unwrap();
    follow_with(&shell, &text, |command| match command.strip_suffix(" &") {
        Some(command) => {
            let server =
                server.insert(Server::start(&shell, &format!("exec {command} -addr 127.0.0.1:0")));
            server.notes.replace(server.address(), address)
        }
        None => shell.ok(&command.replace(address, server.as_ref().map_or("", |it| it.address()))),
    })
}

#[test]
fn the_pages_of_the_servers() {
    assert!(follow_server("docs/serve-file.md", "127.0.0.1:8820") > 6);
    assert!(follow_server("docs/serve.md", "127.0.0.1:4052") > 6);
}

#[test]
fn the_page_for_those_who_move() {
    let shell = Shell::new();
    let entries = make_peers(&shell);
    follow(&shell, "docs/migrating.md");
    for space in ["things", "others", "one", "two"] {
        assert!(shell.entries("app.db", space) == entries, "{space}");
    }
}
