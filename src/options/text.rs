//! Options as text: `"name=value,name=value"`.

use std::time::Duration;

use crate::{Error, Result, limits};

/// One `name=value` of an option text.
pub struct Setting<'a> {
    pub name: &'a str,
    value: &'a str,
}

/// Splits `"name=value,name=value"`. Blanks around the parts and empty items mean nothing.
pub fn settings(text: &str) -> Result<Vec<Setting<'_>>> {
    const MAX_TEXT_BYTES: usize = 4096;
    limits::check("the options' length in bytes", text.len(), MAX_TEXT_BYTES)?;
    let mut settings: Vec<Setting<'_>> = Vec::new();
    for item in text.split(',').filter(|item| !item.trim().is_empty()) {
        let (name, value) = item.split_once('=').unwrap_or((item, ""));
        let (name, value) = (name.trim(), value.trim());
        if settings.iter().any(|earlier| earlier.name == name) {
            return Err(Error::invalid(format!("the option {name:?} is given twice")));
        }
        settings.push(Setting { name, value });
    }
    Ok(settings)
}

impl Setting<'_> {
    pub fn flag(&self) -> Result<bool> {
        self.one_of([("true", true), ("false", false)])
    }

    pub fn one_of<T: Copy, const N: usize>(&self, choices: [(&str, T); N]) -> Result<T> {
        let chosen = choices.iter().find(|(name, _)| *name == self.value);
        let allowed = || choices.map(|(name, _)| name).join(" or ");
        chosen.map(|&(_, value)| value).ok_or_else(|| self.bad_value(&allowed()))
    }

    pub fn bytes(&self) -> Result<usize> {
        self.amount([("", 1), ("B", 1), ("KiB", 1 << 10), ("MiB", 1 << 20), ("GiB", 1 << 30)])
            .ok_or_else(|| self.bad_value("a whole number of B, KiB, MiB or GiB, such as 512MiB"))
    }

    /// A duration, or `None` for "none".
    pub fn duration(&self) -> Result<Option<Duration>> {
        let units = [("ms", 1), ("s", 1000), ("m", 60_000), ("h", 3_600_000), ("d", 86_400_000)];
        match self.amount(units) {
            Some(ms) => Ok(Some(Duration::from_millis(ms as u64))),
            None if self.value == "none" => Ok(None),
            None => Err(self.bad_value("none or a whole number of ms, s, m, h or d, such as 90s")),
        }
    }

    /// Two whole numbers around a colon, or `None` for "all".
    pub fn count_and_length(&self) -> Result<Option<(usize, usize)>> {
        let numbers = self.value.split_once(':').map(|(a, b)| (a.trim().parse(), b.trim().parse()));
        match numbers {
            Some((Ok(count), Ok(length))) => Ok(Some((count, length))),
            None if self.value == "all" => Ok(None),
            _ => Err(self.bad_value("all or COUNT:PREFIX_LENGTH, such as 1:32")),
        }
    }

    /// A whole number times one of `units`.
    fn amount<const N: usize>(&self, units: [(&str, usize); N]) -> Option<usize> {
        let unit = self.value.trim_start_matches(|c: char| c.is_ascii_digit());
        let number: usize = self.value.strip_suffix(unit)?.parse().ok()?;
        let (_, factor) = units.into_iter().find(|(name, _)| *name == unit.trim())?;
        number.checked_mul(factor)
    }

    fn bad_value(&self, allowed: &str) -> Error {
        let Self { name, value } = self;
        Error::invalid(format!("the option {name} must be {allowed}, not {value:?}"))
    }

    pub fn unknown(&self, allowed: &str) -> Error {
        Error::invalid(format!("unknown option {:?}; allowed: {allowed}", self.name))
    }
}
