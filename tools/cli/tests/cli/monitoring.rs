//! A real Prometheus scrapes a busy database, and answers each query of the dashboard and the alerts.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use neap::{Batch, Db, Expiry};
use serde_json::Value;

use crate::shell::{Shell, repository};

fn read(path: &str) -> String {
    fs::read_to_string(repository().join(path)).unwrap()
}

/// Some of everything.
fn work(db: &Db) {
    let (space, mut batch) = (db.space("s \"quoted\"\n").unwrap(), Batch::new());
    db.consumer("reader").unwrap();
    (0..200u32).for_each(|n| batch.put(&space, n.to_be_bytes(), [7; 500]).unwrap());
    db.commit(&batch).unwrap();
    space.put_expiring("brief", "v", Expiry::After(Duration::from_millis(1))).unwrap();
    db.checkpoint().unwrap();
    (0..300u32).for_each(|n| drop(space.get(n.to_be_bytes()).unwrap()));
    space.iter(..).unwrap().next().unwrap();
    space.delete("absent").unwrap();
}

/// Works on the database before each scrape. Returns the address.
fn serve(db: Db) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    thread::spawn(move || {
        for mut stream in listener.incoming().map(Result::unwrap) {
            BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            work(&db);
            let text = db.metrics().unwrap().to_text();
            let _ = write!(stream, "HTTP/1.0 200 OK\r\nContent-Type: text/plain\r\n\r\n{text}");
        }
    });
    address
}

struct Prometheus<'a> {
    shell: &'a Shell,
    process: Child,
    address: String,
}

impl<'a> Prometheus<'a> {
    fn start(shell: &'a Shell, target: &str) -> Self {
        shell.write("alerts.yml", read("monitoring/alerts.yml"));
        shell.write(
            "prometheus.yml",
            format!(
                "global: {{scrape_interval: 1s, evaluation_interval: 1s}}\nrule_files: [alerts.yml]\n\
                 scrape_configs: [{{job_name: neap, static_configs: [{{targets: ['{target}']}}]}}]"
            ),
        );
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let mut command = Command::new("prometheus");
        command.args([
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=tsdb",
            "--web.listen-address",
            &address,
        ]);
        let process = command.current_dir(shell.path("")).stderr(Stdio::null()).spawn().unwrap();
        Self { shell, process, address }
    }

    /// Waits until the query has a finite answer.
    fn expect_data(&self, query: &str) {
        self.shell.write("query", query);
        let ask = format!(
            "curl -s --noproxy '*' --data-urlencode query@query http://{}/api/v1/query",
            self.address
        );
        let start = Instant::now();
        loop {
            let answer: Value =
                serde_json::from_slice(&self.shell.run(&ask).stdout).unwrap_or_default();
            assert_ne!(answer["errorType"], "bad_data", "{query}: {answer}");
            let series = answer["data"]["result"].as_array().into_iter().flatten();
            if series
                .filter_map(|series| series["value"][1].as_str()?.parse().ok())
                .any(f64::is_finite)
            {
                return;
            }
            assert!(start.elapsed() < Duration::from_secs(120), "{query} gives {answer}");
            thread::sleep(Duration::from_millis(200));
        }
    }
}

impl Drop for Prometheus<'_> {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

#[test]
fn every_query_of_the_dashboard_and_the_alerts_has_data() {
    let shell = Shell::new();
    let prometheus = Prometheus::start(&shell, &serve(shell.open("db")));
    shell.ok("promtool check rules alerts.yml");

    let dashboard: Value = serde_json::from_str(&read("monitoring/dashboard.json")).unwrap();
    let panels = dashboard["panels"].as_array().unwrap().iter();
    for panel in panels.filter(|panel| panel["type"] != "row") {
        for target in panel["targets"].as_array().unwrap() {
            let query = target["expr"].as_str().unwrap();
            prometheus.expect_data(&query.replace("$db", ".*").replace("$__rate_interval", "1m"));
        }
    }
    let alerts = read("monitoring/alerts.yml");
    let conditions: Vec<_> =
        alerts.lines().filter_map(|line| line.trim().strip_prefix("expr: ")).collect();
    assert_eq!(conditions.len(), alerts.matches("- alert:").count());
    for condition in conditions {
        prometheus.expect_data(condition.rsplit_once(" > ").unwrap().0);
    }
}

#[test]
fn every_metric_passes_promtool_and_is_in_the_manual() {
    let shell = Shell::new();
    let db = shell.open("db");
    work(&db);
    let text = db.metrics().unwrap().to_text();
    shell.write("metrics", &text);
    assert_eq!(shell.ok("promtool check metrics <metrics"), "");

    let names =
        text.lines().filter_map(|line| line.strip_prefix("# TYPE neap_")?.split(' ').next());
    let page = read("docs/monitoring.md");
    let rows = page.split("| Metric |").nth(1).unwrap().split("\n\n").next().unwrap().lines();
    let listed = rows
        .filter_map(|row| row.split('|').nth(1))
        .flat_map(|cell| cell.split('`').skip(1).step_by(2));
    assert_eq!(names.collect::<BTreeSet<_>>(), listed.collect());
}
