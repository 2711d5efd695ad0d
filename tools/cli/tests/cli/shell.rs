//! A folder in which shell commands are run, with `neap` on the path.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::{env, fs};

use neap::{Db, Options};
use tempfile::TempDir;

pub struct Shell(TempDir);

pub type Entries = BTreeMap<Vec<u8>, Vec<u8>>;

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

impl Shell {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn run(&self, script: &str) -> Output {
        self.command(script).output().unwrap()
    }

    pub fn command(&self, script: &str) -> Command {
        let program = Path::new(env!("CARGO_BIN_EXE_neap"));
        let path = format!("{}:{}", program.parent().unwrap().display(), env::var("PATH").unwrap());
        let mut bash = Command::new("bash");
        bash.args(["-eo", "pipefail", "-c", script]).current_dir(&self.0).stdin(Stdio::null());
        bash.env("PATH", path).env("TERM", "xterm").env("no_proxy", "*").env_remove("NEAP_TOKEN");
        bash
    }

    /// Expects success with no word on standard error, and returns the output.
    #[track_caller]
    pub fn ok(&self, script: &str) -> String {
        let Output { status, stdout, stderr } = self.run(script);
        let stderr = String::from_utf8_lossy(&stderr);
        assert!(status.success() && stderr.is_empty(), "`{script}` gave {status}: {stderr}");
        String::from_utf8(stdout).unwrap()
    }

    #[track_caller]
    pub fn json(&self, script: &str) -> serde_json::Value {
        serde_json::from_str(&self.ok(script)).unwrap()
    }

    /// Expects the exit `code`, and a message that holds `words`.
    #[track_caller]
    pub fn fails(&self, script: &str, code: i32, words: &str) {
        let output = self.run(script);
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(code), "`{script}` said {message}");
        assert!(message.contains(words), "`{script}` said {message:?}, not {words:?}");
    }

    pub fn open(&self, name: &str) -> Db {
        Db::open(self.path(name), Options::new()).unwrap()
    }

    pub fn entries(&self, db: &str, space: &str) -> Entries {
        let db = Db::open(self.path(db), Options::new().read_only(true)).unwrap();
        db.space(space).unwrap().iter(..).unwrap().into_iter().map(Result::unwrap).collect()
    }
}
