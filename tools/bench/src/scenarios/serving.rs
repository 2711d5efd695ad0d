//! Indexes a file of JSON lines with `neap serve-file`, and has `wrk` ask it, or nginx, for documents.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::Taken;
use super::loading::{fields, neap_program};
use crate::dataset::mix;
use crate::figures::Figure;
use crate::files;
use crate::load::Measure;
use crate::process::{HeapWatch, read_bytes_of};
use crate::trial::{Trial, WARM_ATTEMPTS, WARM_READ_BYTES, phase};

const RANDOM_KEY_BYTES: usize = 32;
/// Documents differ in their keys, and take their other fields from this many.
const BODIES: u64 = 4096;
const ASKED_KEYS: u64 = 1_000_000;
const CHECKED_DOCUMENTS: u64 = 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Served {
    RandomKeys,
    Dois,
    Gzip,
    Zstd,
}

impl Served {
    fn key(self, number: u64) -> String {
        if self == Self::Dois {
            doi(number)
        } else {
            format!("{:016x}{:016x}", mix(number), mix(!number))
        }
    }
}

/// A made-up DOI, in one of six shapes that large publishers use.
fn doi(number: u64) -> String {
    let mut state = mix(number);
    let mut draw = |count: u64| {
        state = mix(state.wrapping_add(count));
        state % count
    };
    let journal = draw(2000);
    let letter = |place| char::from(b'a' + (mix(journal << 8 | place) % 26) as u8);
    let (name, year): (String, _) = ((0..3 + journal % 5).map(letter).collect(), 1995 + draw(30));
    match draw(6) {
        0 => format!("10.1016/j.{name}.{year}.{:02}.{:03}", 1 + draw(12), draw(120)),
        1 => format!(
            "10.1007/s{:05}-{:03}-{:04}-{}",
            10_000 + journal,
            year % 1000,
            draw(9999),
            draw(10)
        ),
        2 => format!("10.1002/{name}.{year}{:05}", draw(20_000)),
        3 => format!("10.1371/journal.pone.{:07}", draw(9_999_999)),
        4 => format!("10.1109/{name}.{year}.{:07}", draw(9_999_999)),
        _ => format!("10.{}/{name}.v{}i{}.{}", 20_000 + journal, draw(30), draw(6), draw(3000)),
    }
}

/// A server, which is told to stop when this is dropped.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        // SAFETY: the call takes no pointer, and the child has not been waited for.
        unsafe { libc::kill(self.0.id() as i32, libc::SIGTERM) };
        let _ = self.0.wait();
    }
}

fn output_of(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("running {command:?}"))?;
    ensure!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

pub fn by_neap(served: Served, trial: &Trial) -> Result<Taken> {
    let (dataset, program, mut taken) = (&trial.load.dataset, neap_program()?, Taken::new());
    let body_bytes = dataset.value_bytes - RANDOM_KEY_BYTES - 8;
    let bodies: Vec<_> = (0..BODIES).map(|number| fields(number, body_bytes)).collect();
    let document = |number| {
        format!("{{\"id\":\"{}\"{}\n", served.key(number), bodies[(number % BODIES) as usize])
    };
    let mut out = BufWriter::with_capacity(1 << 20, File::create(trial.dir.join("lines"))?);
    (0..dataset.keys).try_for_each(|number| out.write_all(document(number).as_bytes()))?;
    out.into_inner()?.sync_all()?;
    let neap = |arguments: &[&str]| {
        let mut command = Command::new(&program);
        command.args(arguments).current_dir(trial.dir);
        command
    };
    let rate_since = |start: Instant| Ok(dataset.keys as f64 / start.elapsed().as_secs_f64());

    let file = match served {
        Served::RandomKeys | Served::Dois => "lines",
        Served::Gzip => "lines.gz",
        Served::Zstd => "lines.zst",
    };
    if file != "lines" {
        let start = Instant::now();
        output_of(&mut neap(&["pack", "lines", file]))?;
        taken.push((Measure::Create, phase(|| rate_since(start))?));
    }

    files::warm(trial.dir)?;
    let mut serve =
        neap(&["serve-file", "-key", "id", "-db", "index", "-addr", "127.0.0.1:0", file]);
    let (start, mut server) = (Instant::now(), Running(serve.stderr(Stdio::piped()).spawn()?));
    let (heap, mut said) = (HeapWatch::of(server.0.id()), String::new());
    BufReader::new(server.0.stderr.as_mut().context("no pipe")?).read_line(&mut said)?;
    taken.push((Measure::Fill, phase(|| rate_since(start))?));
    let ["neap:", "Serving", count, _, "at", url] = said.split_whitespace().collect::<Vec<_>>()[..]
    else {
        anyhow::bail!("the server said: {said}");
    };

    for number in (0..=CHECKED_DOCUMENTS).map(|part| (dataset.keys - 1) * part / CHECKED_DOCUMENTS)
    {
        let key = served.key(number);
        let found = output_of(Command::new("curl").args(["-sSf", &format!("{url}/{key}")]))?;
        // A few made-up DOIs are the same, and then a later document is right.
        let is_later = served == Served::Dois && found.contains(&key);
        ensure!(found == document(number) || is_later, "the wrong document for {key}");
    }
    if served != Served::Dois {
        let rate = ask_warm(trial, url, &server)?;
        taken.extend([(Measure::Get, rate), (Measure::GetBesideStock, rate)]);
    }
    taken.push((Measure::Heap, phase(|| Ok(heap.peak_bytes()? as f64))?));

    drop(server);
    let bytes = files::disk_bytes(&trial.dir.join("index"))? as f64 / count.parse::<f64>()?;
    let key_bytes = if served == Served::Dois { 0 } else { RANDOM_KEY_BYTES };
    taken.push((Measure::Disk, phase(|| Ok(bytes - key_bytes as f64))?));
    Ok(taken)
}

/// Asks again if the server has had to read the disk.
fn ask_warm(trial: &Trial, url: &str, server: &Running) -> Result<Figure> {
    let mut attempts = 0;
    loop {
        files::warm(trial.dir)?;
        let before = read_bytes_of(server.0.id())?;
        let value = ask(trial, url, "/")?;
        let read_bytes = read_bytes_of(server.0.id())? - before;
        attempts += 1;
        if read_bytes <= WARM_READ_BYTES || attempts == WARM_ATTEMPTS {
            return Ok(Figure { value, read_bytes, spoiled: read_bytes > WARM_READ_BYTES });
        }
    }
}

pub fn by_nginx(trial: &Trial) -> Result<Taken> {
    let tuned = "access_log off; keepalive_requests 1000000000; open_file_cache max=16;";
    let stock = "access_log log; sendfile on; tcp_nopush on;";
    Ok(vec![
        (Measure::Get, ask_nginx(trial, tuned)?),
        (Measure::GetBesideStock, ask_nginx(trial, stock)?),
    ])
}

fn ask_nginx(trial: &Trial, tuning: &str) -> Result<Figure> {
    let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
    fs::write(trial.dir.join("document"), fields(0, trial.load.dataset.value_bytes))?;
    let settings = include_str!("nginx.conf").replace("ADDRESS", &address.to_string());
    fs::write(trial.dir.join("nginx.conf"), settings.replace("TUNING", tuning))?;
    let mut nginx = Command::new("nginx");
    nginx.args(["-e", "errors", "-c", "nginx.conf", "-p"]).arg(trial.dir.canonicalize()?);
    let mut server = Running(nginx.spawn().context("running nginx")?);
    while TcpStream::connect(address).is_err() {
        ensure!(server.0.try_wait()?.is_none(), "nginx did not start");
        thread::sleep(Duration::from_millis(10));
    }
    // It is sent the keys too, so that `wrk` has the same work.
    phase(|| ask(trial, &format!("http://{address}"), "/document?"))
}

/// The rate of requests for `path` and a random key, after an untimed second.
fn ask(trial: &Trial, url: &str, path: &str) -> Result<f64> {
    let keys = trial.load.dataset.keys;
    let key = |draw: u64| Served::RandomKeys.key(mix(draw) % keys);
    fs::write(trial.dir.join("keys"), (0..ASKED_KEYS.min(keys)).map(key).collect::<String>())?;
    fs::write(trial.dir.join("random.lua"), include_str!("random.lua"))?;
    files::sync_file_system(trial.dir)?;
    let wrk = |seconds: f64| {
        let duration = seconds.ceil().to_string();
        let mut wrk = Command::new("wrk");
        wrk.args(["-t2", "-c64", "-d", &duration, "-s", "random.lua", url, "--", path, &duration]);
        output_of(wrk.current_dir(trial.dir))
    };
    let report = wrk(1.0).and_then(|_| wrk(3.0 * trial.phase_time.as_secs_f64()))?;
    ensure!(!report.contains("Non-2xx") && !report.contains("Socket errors"), "{report}");
    let mut words = report.split_whitespace().skip_while(|word| *word != "Requests/sec:");
    Ok(words.nth(1).context("wrk gave no rate")?.parse()?)
}
