//! Points in time and durations.

use std::{fmt, str::FromStr, time::Duration};

use chrono::{DateTime, NaiveDate, NaiveDateTime, SecondsFormat};

/// Seconds since the Unix epoch, which is the resolution of Kubernetes' timestamps.
pub type Time = i64;

/// An RFC 3339 time.
pub fn parse(text: &str) -> Option<Time> {
    DateTime::parse_from_rfc3339(text).ok().map(|time| time.timestamp())
}

/// A time in one of these `strftime` layouts, or a date, both in UTC.
pub fn parse_utc(text: &str, layouts: &[&str]) -> Option<Time> {
    // chrono reads `27-01-31` as the year 27, which would have expired long ago.
    text.get(..4).filter(|year| year.bytes().all(|byte| byte.is_ascii_digit()))?;
    let time = layouts.iter().find_map(|layout| NaiveDateTime::parse_from_str(text, layout).ok());
    let midnight = || NaiveDate::parse_from_str(text, "%Y-%m-%d").ok()?.and_hms_opt(0, 0, 0);
    time.or_else(midnight).map(|time| time.and_utc().timestamp())
}

pub fn format(time: Time) -> String {
    DateTime::from_timestamp(time, 0).map_or("never".into(), |time| time.to_rfc3339_opts(SecondsFormat::Secs, true))
}

/// An age in its largest unit, as kubectl prints one.
pub fn age(seconds: i64) -> String {
    match seconds {
        ..0 => "0s".into(),
        0..120 => format!("{seconds}s"),
        120..7200 => format!("{}m", seconds / 60),
        7200..172_800 => format!("{}h", seconds / 3600),
        _ => format!("{}d", seconds / 86_400),
    }
}

/// A duration in Go's syntax, with days and weeks: `90m`, `1h30m`, `1.5h`, `7d`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span(pub Duration);

const UNITS: [(&str, u64); 6] =
    [("w", 604_800_000), ("d", 86_400_000), ("h", 3_600_000), ("m", 60_000), ("s", 1000), ("ms", 1)];
const LONGEST_MILLIS: f64 = 200.0 * 365.0 * 86_400_000.0;

impl Span {
    pub const fn from_secs(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }

    /// The time that lies this long after `start`, rounded up.
    pub fn after(self, start: Time) -> Time {
        start.saturating_add(self.0.as_millis().div_ceil(1000) as i64)
    }
}

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let invalid =
            || format!("{text:?} is not a duration: write numbers with s, m, h, d or w, as in 90m, 1h30m or 7d");
        let in_number = |c: char| c.is_ascii_digit() || c == '.';
        let mut rest = if text == "0" { "0s" } else { text };
        let mut millis = 0.0;
        loop {
            let (number, tail) = rest.split_at(rest.find(|c| !in_number(c)).ok_or_else(invalid)?);
            let (unit, tail) = tail.split_at(tail.find(in_number).unwrap_or(tail.len()));
            let (_, scale) = UNITS.iter().find(|(name, _)| *name == unit).ok_or_else(invalid)?;
            millis += number.parse::<f64>().map_err(|_| invalid())? * *scale as f64;
            if millis > LONGEST_MILLIS {
                return Err(format!("{text:?} is longer than 200 years"));
            }
            if tail.is_empty() {
                return Ok(Self(Duration::from_millis(millis.round() as u64)));
            }
            rest = tail;
        }
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rest = self.0.as_millis() as u64;
        if rest == 0 {
            return f.write_str("0s");
        }
        for (name, scale) in &UNITS[1..] {
            if rest >= *scale {
                write!(f, "{}{name}", rest / scale)?;
                rest %= scale;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_are_read_as_people_write_them() {
        for (text, seconds) in
            [("90m", 5400), ("1h30m", 5400), ("1.5h", 5400), ("7d", 604_800), ("2w", 1_209_600), ("0", 0)]
        {
            assert_eq!(text.parse(), Ok(Span::from_secs(seconds)), "{text}");
        }
    }

    #[test]
    fn anything_else_is_not_a_duration() {
        for text in ["", "10", "h", "-1h", "10ay", "1M", "1h 30m", "1h30", "1..2h", "99999999999999999999d", "1é"] {
            assert!(text.parse::<Span>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_short_year_is_not_a_date() {
        assert_eq!(parse_utc("27-01-31", &[]), None);
        assert_eq!(parse_utc("2027-01-31", &[]), parse("2027-01-31T00:00:00Z"));
    }
}
