//! Clients write to three nodes of `neap serve`, or of etcd, and go on when the primary is killed.

mod clients;
mod servers;

use std::cell::Cell;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use futures_util::future::{join_all, try_join_all};
use tokio::time::{sleep, timeout};

use super::Taken;
use crate::dataset::mix;
use crate::engines::EngineName;
use crate::figures::Figure;
use crate::load::Measure;
use crate::trial::Trial;
use clients::Client;
use servers::Servers;

/// While the primary is being replaced, a client gives a node this long before it tries the next.
const ATTEMPT_TIME: Duration = Duration::from_millis(500);
const RETRY_PAUSE: Duration = Duration::from_millis(50);
const GIVE_UP_TIME: Duration = Duration::from_secs(60);

struct Writes<'a> {
    trial: &'a Trial<'a>,
    engine: EngineName,
    count: Cell<u64>,
    /// Each value is a slice of this.
    noise: Vec<u8>,
}

pub fn run(engine: EngineName, trial: &Trial) -> Result<Taken> {
    let mut servers = Servers::start(engine, trial.dir)?;
    let noise = (0..1 << 17).flat_map(|number| mix(number).to_le_bytes()).collect();
    let writes = Writes { trial, engine, count: 0.into(), noise };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let mut taken = runtime.block_on(writes.measure(&servers))?;
    taken.push((Measure::MaxDelay, runtime.block_on(writes.fail_over(&mut servers))?));
    let figure = |value| Figure { value, read_bytes: 0, spoiled: false };
    Ok(taken.into_iter().map(|(measure, value)| (measure, figure(value))).collect())
}

impl Writes<'_> {
    async fn put(&self, client: &mut Client) -> Result<()> {
        let (number, len) =
            (self.count.replace(self.count.get() + 1), self.trial.load.dataset.value_bytes);
        let value = &self.noise[mix(number) as usize % (self.noise.len() - len)..][..len];
        client.put(&format!("{:016x}{:016x}", mix(number), mix(!number)), value).await
    }

    /// etcd's clients may share a connection, so it is run both ways, and its better rate counts.
    async fn measure(&self, servers: &Servers) -> Result<Vec<(Measure, f64)>> {
        let (address, time, mut best) =
            (&servers.addresses[servers.primary()?], self.trial.phase_time, Vec::new());
        for is_shared in
            [false, true].into_iter().take(1 + usize::from(self.engine == EngineName::Etcd))
        {
            let (first, mut clients) = (Client::connect(self.engine, address).await?, Vec::new());
            for _ in 0..self.trial.load.threads {
                clients.push(match first.share().filter(|_| is_shared) {
                    Some(client) => client,
                    None => Client::connect(self.engine, address).await?,
                });
            }
            self.write_for(time, &mut clients).await?;
            let (start, mut delays) =
                (Instant::now(), self.write_for(6 * time, &mut clients).await?);
            let rate = delays.len() as f64 / start.elapsed().as_secs_f64();
            delays.sort_unstable();
            let at = |share: f64| delays[(delays.len() as f64 * share) as usize].as_secs_f64();
            if best.first().is_none_or(|&(_, before)| rate > before) {
                best = vec![
                    (Measure::Fill, rate),
                    (Measure::PutMedian, at(0.5)),
                    (Measure::PutP99, at(0.99)),
                    (Measure::PutTail, at(0.999)),
                ];
            }
        }
        servers.check_whole()?;
        Ok(best)
    }

    /// Returns how long each write took.
    async fn write_for(&self, time: Duration, clients: &mut [Client]) -> Result<Vec<Duration>> {
        let end = Instant::now() + time;
        let write = async |client: &mut Client| {
            let mut delays = Vec::new();
            while let start = Instant::now()
                && start < end
            {
                self.put(client).await?;
                delays.push(start.elapsed());
            }
            anyhow::Ok(delays)
        };
        Ok(try_join_all(clients.iter_mut().map(write)).await?.concat())
    }

    /// The seconds from killing the primary under load until a write that began after that is done.
    async fn fail_over(&self, servers: &mut Servers) -> Result<f64> {
        let (primary, addresses) = (servers.primary()?, servers.addresses.clone());
        let (start, killed, resumed) =
            (Instant::now(), Cell::new(None::<Instant>), Cell::new(None));
        let goes_on = || resumed.get().is_none() && start.elapsed() < GIVE_UP_TIME;
        let write_to = async |address: &str| {
            let mut client = Client::connect(self.engine, address).await?;
            while goes_on() {
                let killed = killed.get();
                timeout(ATTEMPT_TIME, self.put(&mut client)).await??;
                resumed.update(|first| first.or(killed.map(|at| at.elapsed())));
            }
            anyhow::Ok(())
        };
        let write = async |_| {
            let mut nodes = addresses.iter().cycle().skip(primary);
            while let Some(address) = nodes.next()
                && write_to(address).await.is_err()
                && goes_on()
            {
                sleep(RETRY_PAUSE).await;
            }
        };
        let kill = async {
            sleep(self.trial.phase_time).await;
            servers.kill(primary).map(|()| killed.set(Some(Instant::now())))
        };
        futures_util::future::join(kill, join_all((0..self.trial.load.threads).map(write)))
            .await
            .0?;
        ensure!(resumed.get().is_some(), "writes never resumed");
        Ok(resumed.get().unwrap_or_default().as_secs_f64())
    }
}
