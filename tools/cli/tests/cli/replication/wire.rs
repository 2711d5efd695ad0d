//! A network whose links can be cut. What is sent meanwhile arrives once they are mended.

use std::collections::HashSet;
use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex, OnceLock};
use std::thread;

use crate::server::free_port;

/// The number of etcd among the machines. The others are nodes.
pub const ETCD: usize = usize::MAX;

#[derive(Default)]
pub struct Network {
    cut: Mutex<HashSet<[usize; 2]>>,
    mended: Condvar,
}

/// Who calls through a relay.
#[derive(Clone)]
pub enum Caller {
    Always(usize),
    /// The node that names itself by one of these URLs.
    Named(Arc<[String]>),
}

impl Network {
    pub fn cut(&self, one: usize, other: usize) {
        self.cut.lock().unwrap().extend([[one, other], [other, one]]);
    }

    pub fn mend(&self) {
        self.cut.lock().unwrap().clear();
        self.mended.notify_all();
    }

    /// An address that leads to `address`, which is on `machine`.
    pub fn relay(self: &Arc<Self>, caller: Caller, (machine, address): (usize, &str)) -> String {
        let (listener, address) =
            (TcpListener::bind(("127.0.0.1", free_port())).unwrap(), address.to_owned());
        let (network, own) = (self.clone(), listener.local_addr().unwrap().to_string());
        thread::spawn(move || {
            for near in listener.incoming().flatten() {
                let Ok(far) = TcpStream::connect(&address) else { continue };
                let known = Arc::new(OnceLock::new());
                let [near, far] = [near, far].map(Arc::new);
                for (from, to, caller) in
                    [(near.clone(), far.clone(), Some(caller.clone())), (far, near, None)]
                {
                    let (network, known) = (network.clone(), known.clone());
                    thread::spawn(move || {
                        network.carry((&from, &to), |bytes| {
                            caller
                                .as_ref()
                                .and_then(|it| it.in_bytes(bytes))
                                .map(|it| known.set(it));
                            known.get().map(|&caller| [caller, machine])
                        });
                    });
                }
            }
        });
        own
    }

    fn carry(
        &self,
        (mut from, mut to): (&TcpStream, &TcpStream),
        link_of: impl Fn(&[u8]) -> Option<[usize; 2]>,
    ) {
        let (mut buffer, _) = (vec![0; 64 << 10], to.set_nodelay(true));
        loop {
            let len = from.read(&mut buffer).unwrap_or(0);
            let link = link_of(&buffer[..len]);
            let is_cut = |cut: &mut HashSet<_>| link.is_some_and(|link| cut.contains(&link));
            drop(self.mended.wait_while(self.cut.lock().unwrap(), is_cut).unwrap());
            if len == 0 || to.write_all(&buffer[..len]).is_err() {
                return drop(to.shutdown(Shutdown::Both));
            }
        }
    }
}

impl Caller {
    fn in_bytes(&self, bytes: &[u8]) -> Option<usize> {
        match self {
            Self::Always(machine) => Some(*machine),
            Self::Named(urls) => {
                urls.iter().position(|url| bytes.windows(url.len()).any(|it| it == url.as_bytes()))
            }
        }
    }
}
