//! The options of a space.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use super::text::settings;
use crate::space::Settings;
use crate::{Error, Result, clock, limits};

/// How a space's values are stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Compression {
    /// As they are.
    #[default]
    None,
    /// With LZ4, if they are longer than 128 bytes and shrink by at least a sixteenth.
    Lz4,
}

/// How to open a space.
///
/// All but `create` are stored with the space. Each one that is given replaces the stored one,
/// and the others are kept.
///
/// ```
/// let options: neap::SpaceOptions = "ttl=30d,compression=lz4,keep_newest=1:32".parse()?;
/// # Ok::<(), neap::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SpaceOptions {
    pub(crate) create: bool,
    ttl: Option<Option<Duration>>,
    compression: Option<Compression>,
    keep_newest: Option<Option<(usize, usize)>>,
}

impl SpaceOptions {
    /// The defaults: create the space if it is missing, and change no stored option.
    pub fn new() -> Self {
        Self { create: true, ttl: None, compression: None, keep_newest: None }
    }

    /// Whether any stored option is given.
    pub(crate) fn has_settings(&self) -> bool {
        self.clone().create(true) != Self::new()
    }

    /// Whether a missing space is created.
    pub fn create(self, create: bool) -> Self {
        Self { create, ..self }
    }

    /// How long keys that are written from now on live, unless their write says otherwise.
    pub fn ttl(self, ttl: impl Into<Option<Duration>>) -> Self {
        Self { ttl: Some(ttl.into()), ..self }
    }

    /// How values that are written from now on are stored.
    pub fn compression(self, compression: Compression) -> Self {
        Self { compression: Some(compression), ..self }
    }

    /// Of the keys that share their first `prefix_len` bytes, keeps the `count` greatest and drops
    /// the others in the background. With a big-endian version after the prefix, those are the
    /// newest. Shorter keys are all kept.
    pub fn keep_newest(self, count: usize, prefix_len: usize) -> Self {
        Self { keep_newest: Some(Some((count, prefix_len))), ..self }
    }

    /// Undoes [`keep_newest`](Self::keep_newest).
    pub fn keep_all(self) -> Self {
        Self { keep_newest: Some(None), ..self }
    }

    /// Options that give every one of `settings`.
    pub(crate) fn from_settings(settings: Settings) -> Self {
        let Settings { ttl_ms, compresses, keep_newest, prefix_len } = settings;
        Self {
            create: true,
            ttl: Some((ttl_ms > 0).then(|| Duration::from_millis(ttl_ms))),
            compression: Some(if compresses { Compression::Lz4 } else { Compression::None }),
            keep_newest: Some((keep_newest > 0).then_some((keep_newest, prefix_len))),
        }
    }

    /// The `stored` settings, with those that were given in their place.
    pub(crate) fn applied_to(&self, mut stored: Settings) -> Result<Settings> {
        if let Some(ttl) = self.ttl {
            stored.ttl_ms = ttl.map_or(0, clock::millis);
            if ttl.is_some() && stored.ttl_ms == 0 {
                return Err(Error::invalid("ttl must be at least 1ms, or none"));
            }
        }
        if let Some(compression) = self.compression {
            stored.compresses = compression == Compression::Lz4;
        }
        if let Some(rule) = self.keep_newest {
            (stored.keep_newest, stored.prefix_len) = rule.unwrap_or_default();
            if rule.is_some() && stored.keep_newest == 0 {
                return Err(Error::invalid("keep_newest must keep at least one key"));
            }
            limits::check("keep_newest's count", stored.keep_newest, limits::MAX_KEEP_NEWEST)?;
            limits::check("keep_newest's prefix length", stored.prefix_len, limits::MAX_KEY_BYTES)?;
        }
        Ok(stored)
    }
}

impl Default for SpaceOptions {
    fn default() -> Self {
        Self::new()
    }
}

impl FromStr for SpaceOptions {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let methods = [("none", Compression::None), ("lz4", Compression::Lz4)];
        settings(text)?.into_iter().try_fold(Self::new(), |options, setting| match setting.name {
            "create" => Ok(options.create(setting.flag()?)),
            "ttl" => Ok(options.ttl(setting.duration()?)),
            "compression" => Ok(options.compression(setting.one_of(methods)?)),
            "keep_newest" => Ok(Self { keep_newest: Some(setting.count_and_length()?), ..options }),
            _ => Err(setting.unknown("compression, create, keep_newest, ttl")),
        })
    }
}

/// The options that were given, as text that parses back to them.
impl fmt::Display for SpaceOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ttl = |ttl: Option<Duration>| {
            ttl.map_or("none".into(), |ttl| format!("{}ms", clock::millis(ttl)))
        };
        let method = |method| if method == Compression::Lz4 { "lz4" } else { "none" };
        let rule =
            |rule: Option<_>| rule.map_or("all".into(), |(count, len)| format!("{count}:{len}"));
        let given = [
            (!self.create).then(|| "create=false".into()),
            self.ttl.map(|given| format!("ttl={}", ttl(given))),
            self.compression.map(|given| format!("compression={}", method(given))),
            self.keep_newest.map(|given| format!("keep_newest={}", rule(given))),
        ];
        f.write_str(&given.into_iter().flatten().collect::<Vec<String>>().join(","))
    }
}
