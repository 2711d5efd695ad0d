//! The manual's commands run as they are written.

use std::fs;

use crate::dumps::make_peers;
use crate::shell::{Shell, repository};

/// Runs each `sh` block of a page, and each command of a `console` block, whose output must be as
/// shown. Returns how many it ran.
fn follow(shell: &Shell, page: &str) -> usize {
    let (text, mut count) = (fs::read_to_string(repository().join(page)).unwrap(), 0);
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
            assert_eq!(shell.ok(&format!("exec 2>&1; {command}")).trim_end(), shown, "{command}");
            count += 1;
        }
    }
    count
}

#[test]
fn the_page_of_the_program() {
    assert!(follow(&Shell::new(), "docs/cli.md") > 15);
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
