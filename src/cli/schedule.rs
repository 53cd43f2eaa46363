//! A CronJob's schedule syntax, over the `cron` crate, whose own differs: it wants seconds, counts Sunday as 1, and
//! needs both day fields to match where a CronJob needs either.

use std::{collections::BTreeSet, ops::RangeInclusive, str::FromStr, time::Duration};

use chrono::{DateTime, TimeDelta};
use chrono_tz::Tz;

use crate::model::text;

#[derive(Clone, Debug)]
pub enum Schedule {
    Every(Duration),
    /// Whichever comes first.
    Times(Vec<cron::Schedule>),
}

const MONTHS: &[&str] = &["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const WEEKDAYS: &[&str] = &["sun", "mon", "tue", "wed", "thu", "fri", "sat"];

impl Schedule {
    /// `None` for a date that never comes, such as 30 February.
    pub fn after(&self, time: DateTime<Tz>) -> Option<DateTime<Tz>> {
        match self {
            Self::Every(interval) => Some(time + *interval),
            Self::Times(schedules) => schedules.iter().filter_map(|schedule| next(schedule, time)).min(),
        }
    }
}

/// The crate is asked for readings of the clock, each of which comes once, twice or never when the clocks change.
fn next(schedule: &cron::Schedule, time: DateTime<Tz>) -> Option<DateTime<Tz>> {
    const LARGEST_CHANGE: TimeDelta = TimeDelta::hours(3);
    let mut best: Option<DateTime<Tz>> = None;
    for reading in schedule.after(&(time.naive_local() - LARGEST_CHANGE).and_utc()).map(|reading| reading.naive_utc()) {
        if best.is_some_and(|best| reading > best.naive_local() + LARGEST_CHANGE) {
            break;
        }
        let moments = reading.and_local_timezone(time.timezone());
        best = [best, moments.earliest(), moments.latest()].into_iter().flatten().filter(|moment| *moment > time).min();
    }
    best
}

impl FromStr for Schedule {
    type Err = String;

    fn from_str(source: &str) -> Result<Self, String> {
        if let Some(interval) = source.strip_prefix("@every ") {
            return period(interval).map(Self::Every).ok_or("`@every` takes a duration such as 1h30m".into());
        }
        let source = match source {
            "@yearly" | "@annually" => "0 0 1 1 *",
            "@monthly" => "0 0 1 * *",
            "@weekly" => "0 0 * * 0",
            "@daily" | "@midnight" => "0 0 * * *",
            "@hourly" => "0 * * * *",
            _ if source.contains("TZ") => return Err("give the time zone with --time-zone".into()),
            _ => source,
        };
        let [minute, hour, day, month, weekday] = source.split_whitespace().collect::<Vec<_>>()[..] else {
            return Err("write five fields (minute, hour, day, month, weekday), or @hourly, @daily and the like".into());
        };
        let [minute, hour, day, month, weekday] = [
            Field::parse(minute, 0..=59, &[])?,
            Field::parse(hour, 0..=23, &[])?,
            Field::parse(day, 1..=31, &[])?,
            Field::parse(month, 1..=12, MONTHS)?,
            Field::parse(weekday, 0..=6, WEEKDAYS)?,
        ];
        let (days, weekdays) = (day.list(0), weekday.list(1));
        let pairs = if day.is_star || weekday.is_star {
            vec![(&*days, &*weekdays)]
        } else {
            vec![(&*days, "*"), ("*", &*weekdays)]
        };
        // A field such as `,` is valid and matches nothing, which the crate cannot express.
        let sources = pairs.iter().map(|(days, weekdays)| {
            format!("0 {} {} {days} {} {weekdays} *", minute.list(0), hour.list(0), month.list(0))
        });
        sources
            .filter(|source| !source.contains("  "))
            .map(|source| source.parse().map_err(|_| "it is not valid".into()))
            .collect::<Result<_, _>>()
            .map(Self::Times)
    }
}

/// A Go duration, in whole seconds and at least one. The parser takes some that Go does not.
fn period(text: &str) -> Option<Duration> {
    let size = text.strip_prefix(['+', '-']).unwrap_or(text);
    let is_whole = size == "0" || !size.starts_with(['+', '-']) && size.ends_with(['h', 'm', 's']);
    let size = Duration::from(size.parse::<kube::core::Duration>().ok().filter(|_| is_whole)?);
    let seconds = if text.starts_with('-') { 0 } else { size.as_secs() };
    i64::try_from(size.as_nanos()).is_ok().then(|| Duration::from_secs(seconds.max(1)))
}

struct Field {
    values: BTreeSet<u32>,
    /// It holds a `*` or `?` without a step.
    is_star: bool,
}

impl Field {
    fn parse(text: &str, bounds: RangeInclusive<u32>, names: &[&str]) -> Result<Self, String> {
        let mut field = Self { values: BTreeSet::new(), is_star: false };
        for part in text.split(',').filter(|part| !part.is_empty()) {
            let invalid =
                || format!("{part:?} is not a value, a range or a step within {}-{}", bounds.start(), bounds.end());
            field.add(part, &bounds, names).ok_or_else(invalid)?;
        }
        Ok(field)
    }

    fn add(&mut self, part: &str, bounds: &RangeInclusive<u32>, names: &[&str]) -> Option<()> {
        let (range, step) = match part.split_once('/') {
            Some((range, step)) => (range, Some(step.parse::<i64>().ok().filter(|step| *step > 0)? as usize)),
            None => (part, None),
        };
        let value = |text: &str| {
            let named =
                bounds.clone().zip(names).find(|(_, name)| name.eq_ignore_ascii_case(text)).map(|(value, _)| value);
            named.or(text.parse().ok()).filter(|value| bounds.contains(value))
        };
        let (first, last) = match range.split('-').collect::<Vec<_>>()[..] {
            ["*" | "?", ..] => {
                self.is_star |= step.is_none_or(|step| step == 1);
                (*bounds.start(), *bounds.end())
            }
            [first] if step.is_some() => (value(first)?, *bounds.end()),
            [only] => (value(only)?, value(only)?),
            [first, last] => (value(first)?, value(last)?),
            _ => return None,
        };
        self.values.extend((first..=last).step_by(step.unwrap_or(1)));
        (first <= last).then_some(())
    }

    fn list(&self, shift: u32) -> String {
        text::few(self.values.iter().map(|value| value + shift), usize::MAX).replace(' ', "")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn next_times(source: &str, from: &str, zone: Tz, count: usize) -> Vec<String> {
        let (schedule, from) =
            (source.parse::<Schedule>().unwrap(), DateTime::parse_from_rfc3339(from).unwrap().with_timezone(&zone));
        let times = std::iter::successors(schedule.after(from), |time| schedule.after(*time));
        times.take(count).map(|time| time.format("%a %d %H:%M%:z").to_string()).collect()
    }

    #[test]
    fn weekdays_count_from_sunday_as_zero() {
        assert_eq!(next_times("0 9 * * 1-5", "2027-01-01T10:00:00Z", Tz::UTC, 1), ["Mon 04 09:00+00:00"]);
        assert_eq!(next_times("@weekly", "2027-01-01T10:00:00Z", Tz::UTC, 1), ["Sun 03 00:00+00:00"]);
    }

    #[test]
    fn either_day_field_is_enough_when_both_are_restricted() {
        assert_eq!(
            next_times("0 0 6 * MON", "2027-01-01T10:00:00Z", Tz::UTC, 2),
            ["Mon 04 00:00+00:00", "Wed 06 00:00+00:00"]
        );
        assert_eq!(
            next_times("0 0 */2 * 1", "2027-01-01T10:00:00Z", Tz::UTC, 2),
            ["Sun 03 00:00+00:00", "Mon 04 00:00+00:00"]
        );
    }

    #[test]
    fn a_time_that_comes_twice_fires_twice_and_one_that_is_skipped_does_not_fire() {
        let berlin = Tz::Europe__Berlin;
        assert_eq!(
            next_times("0 2 * * *", "2027-10-30T12:00:00Z", berlin, 3),
            ["Sun 31 02:00+02:00", "Sun 31 02:00+01:00", "Mon 01 02:00+01:00"]
        );
        assert_eq!(next_times("0 2 * * *", "2027-03-27T12:00:00Z", berlin, 1), ["Mon 29 02:00+02:00"]);
    }

    #[test]
    fn a_date_that_never_comes_is_valid() {
        assert!(next_times("0 0 30 2 *", "2027-01-01T10:00:00Z", Tz::UTC, 1).is_empty());
    }
}
