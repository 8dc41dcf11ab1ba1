//! Timestamps in RFC 3339, with the year and the time zone that a log leaves out supplied.

use jiff::civil::{Date, DateTime};
use jiff::tz::{Offset, TimeZone};

use crate::patterns::time::{Timestamp, Zone};

/// Abbreviations that stand for one offset only, in hours.
const ZONES: [(&str, i16); 12] = [
    ("WET", 0),
    ("WEST", 1),
    ("CET", 1),
    ("CEST", 2),
    ("EET", 2),
    ("EEST", 3),
    ("JST", 9),
    ("KST", 9),
    ("EST", -5),
    ("EDT", -4),
    ("MDT", -6),
    ("PDT", -7),
];

#[derive(Clone, Copy, Debug)]
pub enum Year {
    Given(i16),
    /// The year that puts the date nearest before now.
    Current,
}

pub fn year(text: &str) -> Result<Year, &'static str> {
    let given = text.parse().ok().filter(|year| (1000..=9999).contains(year)).map(Year::Given);
    given.or((text == "current").then_some(Year::Current)).ok_or("expected a year such as 2026, or `current`")
}

pub fn zone(text: &str) -> Result<TimeZone, &'static str> {
    let zone = match text {
        "local" => TimeZone::try_system(),
        "UTC" | "utc" | "Z" => Ok(TimeZone::UTC),
        _ => jiff::fmt::temporal::DateTimeParser::new().parse_time_zone(text),
    };
    zone.or(Err(
        "expected UTC, `local`, an offset such as +01:00, or a zone that this system knows, such as Europe/Oslo",
    ))
}

#[derive(Clone, Debug, Default)]
pub struct Clock {
    pub year: Option<Year>,
    pub zone: Option<TimeZone>,
}

impl Clock {
    /// Writes `text` as a JSON string in RFC 3339, unless it and the clock say too little for that.
    #[inline]
    pub fn write(&self, out: &mut Vec<u8>, text: &str) -> bool {
        let Some(stamp) = Timestamp::parse(text.as_bytes()) else { return false };
        let Some((time, minutes_east)) = self.resolve(&stamp) else { return false };
        let pair = |number: i16| [b'0' + (number / 10) as u8, b'0' + (number % 10) as u8];
        let mut spelt = *b"\"0000-00-00T00:00:00";
        let parts = [time.month(), time.day(), time.hour(), time.minute(), stamp.time[2].cast_signed()].map(i16::from);
        for (at, number) in
            [1, 3, 6, 9, 12, 15, 18].into_iter().zip([time.year() / 100, time.year() % 100].into_iter().chain(parts))
        {
            spelt[at..at + 2].copy_from_slice(&pair(number));
        }
        out.extend_from_slice(&spelt);
        if !stamp.fraction.is_empty() {
            out.push(b'.');
            out.extend_from_slice(stamp.fraction.as_bytes());
        }
        let ([h1, h2], [m1, m2]) = (pair(minutes_east.abs() / 60), pair(minutes_east.abs() % 60));
        match minutes_east {
            0 => out.extend_from_slice(b"Z\""),
            _ => out.extend_from_slice(&[if minutes_east < 0 { b'-' } else { b'+' }, h1, h2, b':', m1, m2, b'"']),
        }
        true
    }

    fn resolve(&self, stamp: &Timestamp) -> Option<(DateTime, i16)> {
        let ((month, day), [hour, minute, second]) = (stamp.date?, stamp.time.map(u8::cast_signed));
        let (month, day) = (month.cast_signed(), day.cast_signed());
        let year = match (stamp.year, self.year) {
            (Some(year), _) => year.cast_signed(),
            (None, Some(Year::Given(year))) => year,
            (None, Some(Year::Current)) => {
                // A clock that is a little ahead, or a zone further east, is not a year behind.
                let latest =
                    jiff::Timestamp::now().to_zoned(TimeZone::UTC).date().saturating_add(jiff::Span::new().days(2));
                latest.year() - i16::from((month, day) > (latest.month(), latest.day()))
            }
            (None, None) => return None,
        };
        // RFC 3339 has leap seconds, and the calendar here does not.
        let clock = jiff::civil::Time::new(hour, minute, if second == 60 { 59 } else { second }, 0).ok()?;
        let time = Date::new(year, month, day).ok()?.to_datetime(clock);
        let in_zone = || {
            let zone = self.zone.as_ref()?;
            let info = zone.to_offset_info(zone.to_timestamp(time).ok()?);
            let fits = !matches!(stamp.zone, Zone::Named(name) if name != info.abbreviation());
            fits.then(|| minutes(info.offset()))
        };
        let minutes_east = match stamp.zone {
            Zone::Offset(minutes) => minutes,
            Zone::Named(name) => in_zone().or(ZONES.iter().find(|zone| zone.0 == name).map(|zone| 60 * zone.1))?,
            Zone::Unknown => in_zone()?,
        };
        (minutes_east.abs() < 24 * 60).then_some((time, minutes_east))
    }
}

fn minutes(offset: Offset) -> i16 {
    (offset.seconds() / 60) as i16
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(clock: &Clock, text: &str) -> Option<String> {
        let mut out = Vec::new();
        clock.write(&mut out, text).then(|| serde_json::from_slice(&out).unwrap())
    }

    #[test]
    fn a_time_is_rewritten_only_if_it_and_the_flags_say_enough() {
        let bare = Clock { year: None, zone: None };
        let rules = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        let told = Clock { year: Some(Year::Given(2026)), zone: Some(rules) };
        let cases = [
            (&bare, "03/Apr/2026:04:11:00 -0830", Some("2026-04-03T04:11:00-08:30")),
            (&bare, "2016-12-31 23:59:60,120 UTC", Some("2016-12-31T23:59:60.120Z")),
            (&bare, "2020-03-11 20:41:56 CET", Some("2020-03-11T20:41:56+01:00")),
            (&bare, "Mar  2 08:03:09", None),
            (&told, "Mar  2 08:03:09", Some("2026-03-02T08:03:09+01:00")),
            (&told, "Jul 12 08:03:09", Some("2026-07-12T08:03:09+02:00")),
            (&told, "2020-03-11 20:41:56 CST", None),
            (&told, "Feb 30 08:03:09", None),
            (&told, "03/04/2026 08:03:09", None),
        ];
        for (clock, text, expected) in cases {
            assert_eq!(written(clock, text).as_deref(), expected, "{text}");
        }
    }

    #[test]
    fn the_current_year_never_puts_a_date_far_ahead() {
        let clock = Clock { year: Some(Year::Current), zone: Some(zone("+00:00").unwrap()) };
        for text in ["Jan 1 00:00:00", "Jun 30 12:00:00", "Dec 31 23:59:59"] {
            let time: jiff::Timestamp = written(&clock, text).unwrap().parse().unwrap();
            assert!((-3..=366).contains(&(jiff::Timestamp::now().duration_since(time).as_hours() / 24)), "{time}");
        }
    }
}
