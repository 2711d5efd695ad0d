//! What Neap must reach on a row, and how near it came.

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
    /// A share of Neap's own rate in another row, compared round by round.
    Share(f64, &'static str),
    /// A ceiling on Neap's own figure.
    AtMost(f64),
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
}

impl Target {
    pub fn peer(self) -> Option<EngineName> {
        match self {
            Self::Times(_, peer) | Self::TimesRow(_, peer, _) => Some(peer),
            Self::KeepsLead(_) => Some(Rocksdb),
            Self::Share(..) | Self::AtMost(_) | Self::Unset => None,
        }
    }

    pub fn other_row(self) -> Option<&'static str> {
        match self {
            Self::TimesRow(_, _, row) | Self::Share(_, row) | Self::KeepsLead(row) => Some(row),
            Self::Times(..) | Self::AtMost(_) | Self::Unset => None,
        }
    }

    pub fn describe(self, unit: Unit) -> String {
        match self {
            Self::Times(factor, peer) => format!("{factor}× {peer}"),
            Self::TimesRow(factor, peer, row) => format!("{factor}× {peer}'s {row}"),
            Self::Share(share, row) => format!("{share}× {row}"),
            Self::AtMost(ceiling) => format!("at most {}", unit.show(ceiling)),
            Self::KeepsLead(row) => format!("{LEAD_TO_KEEP:.2}× the lead in {row}"),
            Self::Unset => "none".to_string(),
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
    let mut lead = |row, peer, peer_row| {
        let ratio = figure(row, Neap)? / figure(peer_row, peer)?;
        Some(if matches!(unit, Unit::PerSecond | Unit::BytesPerSecond) {
            ratio
        } else {
            ratio.recip()
        })
    };
    let times = |ratio: f64, wanted| (format!("{ratio:.2}×"), ratio >= wanted);

    let name = row.name;
    let (reached, met) = match row.target {
        Target::Times(factor, peer) => times(lead(name, peer, name)?, factor),
        Target::TimesRow(factor, peer, other) => times(lead(name, peer, other)?, factor),
        Target::Share(share, other) => {
            let ratios = figures.ratios(name, other)?;
            let (median, (low, high)) = (middle(&ratios)?, median_bounds(&ratios));
            sound &= !median.spoiled;
            (format!("{:.2}× ({low:.2}–{high:.2})", median.value), median.value >= share)
        }
        Target::KeepsLead(smaller) => {
            let kept = lead(name, Rocksdb, name)? / lead(smaller, Rocksdb, smaller)?;
            times(kept, LEAD_TO_KEEP)
        }
        Target::AtMost(ceiling) => {
            let value = figure(name, Neap)?;
            (unit.show(value), value <= ceiling)
        }
        Target::Unset => return None,
    };
    Some(Outcome { reached, met, sound })
}
