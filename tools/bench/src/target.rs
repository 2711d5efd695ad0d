//! What Neap must reach on a row, and how near it came.

use clap::ValueEnum;

use crate::engines::EngineName::{self, Neap, Rocksdb};
use crate::figures::{Figures, Unit, median_bounds, middle};
use crate::rows::Row;

/// The share of its lead that Neap must keep on a larger load.
const LEAD_TO_KEEP: f64 = 2.0 / 3.0;

#[derive(Clone, Copy, PartialEq)]
pub enum Target {
    /// So many times better than a peer: a higher rate, or a lower cost.
    Times(f64, EngineName),
    /// The same, against the peer's figure in another row.
    TimesRow(f64, EngineName, &'static str),
    /// The same, against the best of the peers that the row runs on.
    TimesBest(f64),
    /// A share of Neap's own rate in another row, compared round by round.
    Share(f64, &'static str),
    /// A ceiling on Neap's own figure.
    AtMost(f64),
    /// A floor under it.
    AtLeast(f64),
    /// Most of the lead over RocksDB that Neap has in a smaller row.
    KeepsLead(&'static str),
    /// The figures are only shown.
    Unset,
}

pub struct Outcome {
    pub reached: String,
    pub met: bool,
    /// Whether every figure behind it was free of disk reads where it had to be.
    pub sound: bool,
    pub lead: Option<Lead>,
}

/// How many times better than a peer Neap is, and has to be.
#[derive(Clone, Copy)]
pub struct Lead {
    pub peer: EngineName,
    pub reached: f64,
    pub wanted: f64,
}

impl Target {
    /// How `Unset` is described.
    pub const UNSET: &str = "none";

    pub fn peer(self) -> Option<EngineName> {
        match self {
            Self::Times(_, peer) | Self::TimesRow(_, peer, _) => Some(peer),
            Self::KeepsLead(_) => Some(Rocksdb),
            Self::TimesBest(_)
            | Self::Share(..)
            | Self::AtMost(_)
            | Self::AtLeast(_)
            | Self::Unset => None,
        }
    }

    pub fn other_row(self) -> Option<&'static str> {
        match self {
            Self::TimesRow(_, _, row) | Self::Share(_, row) | Self::KeepsLead(row) => Some(row),
            Self::Times(..)
            | Self::TimesBest(_)
            | Self::AtMost(_)
            | Self::AtLeast(_)
            | Self::Unset => None,
        }
    }

    pub fn describe(self, unit: Unit) -> String {
        match self {
            Self::Times(factor, peer) => format!("{factor}× {peer}"),
            Self::TimesRow(factor, peer, row) => format!("{factor}× {peer}'s {row}"),
            Self::TimesBest(factor) => format!("{factor}× the best peer"),
            Self::Share(share, row) => format!("{share}× {row}"),
            Self::AtMost(ceiling) => format!("at most {}", unit.show(ceiling)),
            Self::AtLeast(floor) => format!("at least {}", unit.show(floor)),
            Self::KeepsLead(row) => format!("{LEAD_TO_KEEP:.2}× the lead in {row}"),
            Self::Unset => Self::UNSET.to_string(),
        }
    }
}

/// `None` if there is no target, or a figure that it needs was not measured.
pub fn judge(row: &Row, figures: &Figures) -> Option<Outcome> {
    let unit = row.measure.unit();
    let mut sound = true;
    let mut figure = |row, engine| {
        let median = figures.median(row, engine)?;
        sound &= !median.spoiled;
        Some(median.value)
    };
    let mut lead = |row, peer, peer_row, wanted| {
        let ratio = figure(row, Neap)? / figure(peer_row, peer)?;
        Some(Lead { peer, reached: if unit.is_rate() { ratio } else { ratio.recip() }, wanted })
    };
    let times = |lead: Lead, text| (text, lead.reached >= lead.wanted, Some(lead));
    let plainly = |lead: Lead| times(lead, format!("{:.2}×", lead.reached));

    let name = row.name;
    let (reached, met, lead) = match row.target {
        Target::Times(factor, peer) => plainly(lead(name, peer, name, factor)?),
        Target::TimesRow(factor, peer, other) => plainly(lead(name, peer, other, factor)?),
        Target::TimesBest(factor) => {
            let engines = EngineName::value_variants().iter().copied();
            let peers = engines.filter(|&engine| engine != Neap && row.runs_on(engine));
            let leads: Option<Vec<_>> = peers.map(|peer| lead(name, peer, name, factor)).collect();
            let least = leads?.into_iter().min_by(|a, b| a.reached.total_cmp(&b.reached))?;
            times(least, format!("{:.2}× {}", least.reached, least.peer))
        }
        Target::Share(share, other) => {
            let ratios = figures.ratios(name, other)?;
            let (median, (low, high)) = (middle(&ratios)?, median_bounds(&ratios));
            sound &= !median.spoiled;
            (format!("{:.2}× ({low:.2}–{high:.2})", median.value), median.value >= share, None)
        }
        Target::KeepsLead(smaller) => {
            let before = lead(smaller, Rocksdb, smaller, 0.0)?.reached;
            let now = lead(name, Rocksdb, name, LEAD_TO_KEEP * before)?;
            times(now, format!("{:.2}×", now.reached / before))
        }
        Target::AtMost(ceiling) => {
            let value = figure(name, Neap)?;
            (unit.show(value), value <= ceiling, None)
        }
        Target::AtLeast(floor) => {
            let value = figure(name, Neap)?;
            (unit.show(value), value >= floor, None)
        }
        Target::Unset => return None,
    };
    Some(Outcome { reached, met, sound, lead })
}
