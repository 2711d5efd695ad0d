//! A running server, and a client of it.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::{Child, ChildStderr, ExitStatus, Stdio};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use ureq::Agent;
use ureq::http::{HeaderMap, Request};

use crate::shell::Shell;

const PATIENCE: Duration = Duration::from_secs(60);

/// It is killed when this is dropped.
pub struct Server {
    pub process: Child,
    pub client: Client,
    /// What it said before it listened.
    pub notes: String,
    _errors: BufReader<ChildStderr>,
}

#[derive(Clone)]
pub struct Client {
    pub url: String,
    agent: Agent,
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Server {
    /// Runs `neap serve-file` on a free port.
    pub fn of_file(shell: &Shell, arguments: &str) -> Self {
        Self::start(shell, &format!("exec neap serve-file -addr 127.0.0.1:0 {arguments}"))
    }

    pub fn start(shell: &Shell, script: &str) -> Self {
        let mut process = shell.command(script).stderr(Stdio::piped()).spawn().unwrap();
        let (mut errors, mut notes) =
            (BufReader::new(process.stderr.take().unwrap()), String::new());
        while errors.read_line(&mut notes).unwrap() > 0 && !notes.contains("Serving") {}
        let url = notes.contains("Serving").then(|| notes.split_whitespace().last().unwrap());
        let client = Client::new(url.unwrap_or_default().replace("0.0.0.0", "127.0.0.1"), None);
        let server = Self { process, client, notes, _errors: errors };
        assert!(!server.url.is_empty(), "`{script}` said {}", server.notes);
        server
    }

    pub fn terminate(&self, shell: &Shell) {
        shell.ok(&format!("kill -TERM {}", self.process.id()));
    }

    pub fn stop(mut self, shell: &Shell) -> ExitStatus {
        self.terminate(shell);
        self.process.wait().unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        self.process.wait().unwrap();
    }
}

impl std::ops::Deref for Server {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl Client {
    /// It follows no redirect.
    pub fn new(url: String, timeout: Option<Duration>) -> Self {
        let config = Agent::config_builder().http_status_as_error(false).proxy(None);
        Self { url, agent: config.max_redirects(0).timeout_global(timeout).build().into() }
    }

    pub fn address(&self) -> &str {
        self.url.split_once("://").unwrap().1
    }

    /// `line` is a method and a path.
    pub fn try_send(
        &self,
        line: &str,
        headers: &[(&str, &str)],
        body: &[u8],
    ) -> Result<Answer, ureq::Error> {
        let (method, path) = line.split_once(' ').unwrap();
        let request = Request::builder().method(method).uri(format!("{}{path}", self.url));
        let request = headers.iter().fold(request, |request, it| request.header(it.0, it.1));
        let response = match method {
            "POST" | "PUT" => self.agent.run(request.body(body)?),
            _ => self.agent.run(request.body(())?),
        };
        let (head, body) = response?.into_parts();
        let body = body.into_with_config().read_to_vec()?;
        Ok(Answer { status: head.status.as_u16(), headers: head.headers, body })
    }

    pub fn send(&self, line: &str, headers: &[(&str, &str)]) -> Answer {
        self.try_send(line, headers, b"").unwrap()
    }

    pub fn get(&self, path: &str) -> Answer {
        self.send(&format!("GET {path}"), &[])
    }

    pub fn post(&self, path: &str, body: impl AsRef<[u8]>) -> Answer {
        self.try_send(&format!("POST {path}"), &[], body.as_ref()).unwrap()
    }

    /// The lines of an answer, as they come.
    pub fn stream(&self, path: &str) -> impl Iterator<Item = String> + use<> {
        let request = self.agent.get(format!("{}{path}", self.url));
        let response = request.config().timeout_global(Some(PATIENCE)).build().call().unwrap();
        BufReader::new(response.into_body().into_reader()).lines().map(Result::unwrap)
    }

    pub fn count(&self) -> u64 {
        self.get("/count").json()["count"].as_u64().unwrap()
    }

    /// The bodies of a page and of all those that follow it.
    pub fn pages(&self, path: &str) -> Vec<Answer> {
        let next = |page: &Answer| Some(self.get(page.header("link")?[1..].split_once('>')?.0));
        std::iter::successors(Some(self.get(path)), next).collect()
    }
}

impl Answer {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    /// The body of a success.
    #[track_caller]
    pub fn text(&self) -> String {
        let text = String::from_utf8_lossy(&self.body);
        assert!(matches!(self.status, 200 | 206), "{}: {text}", self.status);
        text.into()
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.text()).unwrap()
    }

    #[track_caller]
    pub fn refuses(&self, status: u16, words: &str) {
        let text = String::from_utf8_lossy(&self.body);
        assert!(self.status == status && text.contains(words), "{}: {text}", self.status);
    }
}

/// It lies below those that the system hands out, so it stays free while its server restarts.
pub fn free_port() -> u16 {
    static TAKEN: AtomicU32 = AtomicU32::new(0);
    let next =
        || (10_000 + (300 * std::process::id() + TAKEN.fetch_add(1, Relaxed)) % 20_000) as u16;
    std::iter::repeat_with(next)
        .find(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok())
        .unwrap()
}

#[track_caller]
pub fn wait_until(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "it never happened");
        thread::sleep(Duration::from_micros(200));
    }
}
