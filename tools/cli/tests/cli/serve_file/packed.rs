//! Compressed files, and `neap pack`.

use super::{check_has, document, documents, restart};
use crate::shell::Shell;

#[test]
fn what_pack_and_other_tools_write_is_served_in_place() {
    for make in [
        "neap pack lines f --format gzip; zcat <f | cmp - lines",
        "zstd -c lines | neap pack - f --format zstd --block-kib 1; zstdcat <f | cmp - lines",
        "iconv -t UTF-16 lines | neap pack - - --format gzip >f",
        "bgzip -c lines >f",
        "split -b 70001 --filter 'gzip -c' lines >f",
        "split -l 100 --filter 'zstd -c' lines >f",
    ] {
        let shell = Shell::new();
        shell.write("lines", documents(0..4000));
        shell.ok(make);
        let server = restart(&shell, "");
        check_has(&server, 0..4000);
        assert_eq!(server.send("GET /3999", &[("range", "bytes=3-")]).text(), document(3999)[3..]);
        server.post("/update?key=id", document(1)).refuses(400, "plain file");

        drop(server);
        shell.write("more", documents(4000..4100));
        let codec = if make.contains("zstd") { "zstd" } else { "gzip" };
        shell.ok(&format!("{codec} -c more >>f"));
        let server = restart(&shell, "");
        assert!(server.notes.contains("goes on"));
        check_has(&server, 0..4100);
    }
}

#[test]
fn the_zstd_seek_table_leads_to_each_frame() {
    let (shell, text) = (Shell::new(), documents(0..2000));
    shell.write("lines", &text);
    shell.ok("neap pack lines f.zst");
    let file = shell.read("f.zst");
    let word = |at: usize| u32::from_le_bytes(file[at..][..4].try_into().unwrap()) as usize;
    let count = word(file.len() - 9);
    let table = file.len() - 9 - 8 * count;
    assert_eq!((count, word(table - 8), word(file.len() - 4)), (3, 0x184D_2A5E, 0x8F92_EAB1));
    let (mut start, mut texts) = (0, String::new());
    for entry in (table..).step_by(8).take(count) {
        shell.write("frame", &file[start..][..word(entry)]);
        let frame = shell.ok("zstdcat <frame");
        assert_eq!(frame.len(), word(entry + 4));
        (start, texts) = (start + word(entry), texts + &frame);
    }
    assert!(start == table - 8 && texts == text);
}

#[test]
fn a_file_that_is_not_seekable_or_not_whole_is_refused() {
    let shell = Shell::new();
    shell.write("lines", documents(0..200_000));
    for (make, words) in [
        ("head -2 lines | gzip", "not seekable"),
        ("head -2 lines | zstd -c", "not seekable"),
        ("head -2 lines | lz4 -c", "not seekable"),
        ("(zstd -1c lines; head -2 lines | zstd -c)", "not seekable"),
        ("head -2000 lines | neap pack - - --format gzip | head -c -100", "cut short"),
        ("head -2000 lines | neap pack - - --format zstd | head -c -100", "cut short"),
    ] {
        shell.ok(&format!("{make} >f"));
        for _again in 0..2 {
            shell.fails("neap serve-file -key id -create-db-only f", 6, words);
        }
    }
}

#[test]
fn pack_replaces_nothing_and_leaves_nothing_half_made() {
    let shell = Shell::new();
    shell.write("lines", documents(0..2000));
    shell.ok("gzip -c lines | head -c -100 >cut; chmod 600 lines; neap pack lines f.gz");
    assert_eq!(shell.ok("stat -c %a f.gz"), "600\n");
    shell.fails("neap pack f.gz f.gz", 2, "exists");
    shell.fails("neap pack lines other", 2, "--format");
    shell.fails("neap pack cut g.gz", 6, "cannot read");
    assert_eq!(shell.ok("ls -A"), "cut\nf.gz\nlines\n");
}
