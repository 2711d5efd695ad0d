//! Terminals, pipes, help and completions.

use crate::shell::Shell;

/// What `command` shows on a terminal.
fn on_terminal(shell: &Shell, command: &str) -> String {
    shell.write("command", format!("stty cols 100 rows 24; {command}"));
    String::from_utf8(shell.run("script -qc 'bash command' /dev/null").stdout).unwrap()
}

#[test]
fn stored_bytes_send_no_control_code() {
    let (shell, nasty) = (Shell::new(), "x\u{1b}]0;title\u{7}\u{9b}31m\u{7f}\u{202e}\u{8}y");
    let db = shell.open("db");
    for name in ["s", nasty] {
        let space = db.space(name).unwrap();
        space.put("k", nasty).unwrap();
        space.put(nasty, b"\x9b\xff\x1b").unwrap();
    }
    db.consumer(nasty).unwrap();
    db.close().unwrap();
    let shown = on_terminal(
        &shell,
        "for format in table json; do for command in 'get db s k' 'scan db s' 'spaces db' 'stats db'
         do neap $command --format $format; done; done
         neap stats db --format prometheus | cat; neap dump db; neap repair db new 2>/dev/null",
    );
    assert!(shown.matches("title").count() > 12, "{shown}");
    assert!(
        shown.chars().all(|c| c != '\u{202e}' && (!c.is_control() || "\r\n\t".contains(c))),
        "{shown:?}"
    );
    assert!(shown.starts_with(r"x\x1b]0;title\x07\xc2\x9b31m\x7f\xe2\x80\xae\x08y"));
    assert_eq!(shell.json("neap get db s k --format json")["value"], nasty);
}

#[test]
fn long_commands_show_their_progress_on_a_terminal() {
    let shell = Shell::new();
    shell.ok(r#"seq -f '{"id":%.0f}' 200000 >in"#);
    for (command, word) in [
        ("load db s in -k id", "Loading"),
        ("dump db >dump", "Dumping"),
        ("restore copy dump", "Restoring"),
        ("verify db", "Verifying"),
        ("backup db backup", "Copying"),
        ("repair db mended", "Repairing"),
        ("reclaim db", "Reclaiming"),
        ("pack in in.zst", "Packing"),
        ("serve-file -key id -create-db-only in", "Indexing"),
    ] {
        assert!(on_terminal(&shell, &format!("neap {command}")).contains(word), "{command}");
    }
}

#[test]
fn a_closed_pipe_is_no_error_and_a_full_one_is() {
    let shell = Shell::new();
    shell.ok(r#"seq -f '{"id":%.0f}' 100000 | neap load db s -k id"#);
    assert_eq!(shell.ok("neap scan db s | head -1"), "1\t{\"id\":1}\n");
    shell.ok("neap scan db s --format json | head -1; neap dump db | head -1");
    shell.fails("neap dump db >/dev/full", 7, "cannot write the output");
}

#[test]
fn every_command_has_help_and_completions() {
    let shell = Shell::new();
    let help = shell.ok("neap --help");
    assert!(help.contains("Exit codes:"));
    let commands = help.split("Commands:\n").nth(1).unwrap().split("\n\n").next().unwrap();
    for command in commands.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next()) {
        assert!(shell.ok(&format!("neap help {command}")).contains("Usage: neap"));
    }
    let complete = "source <(neap completions bash); COMP_WORDS=(neap re); COMP_CWORD=1
                    _neap neap re neap; printf '%s\\n' \"${COMPREPLY[@]}\" | sort | xargs";
    assert_eq!(shell.ok(complete), "reclaim repair residency restore\n");
}
