//! Timestamps in RFC 3339, with the year and the time zone that a log leaves out supplied.

use jiff::civil::{Date, DateTime};
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};

use crate::patterns::time::{Timestamp, Zone};
use crate::table::{ChosenType, Notation};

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

/// Others that logs use. Each stands for several offsets, or is too rare to be sure of.
const OTHER_ZONES: &str = "ACDT ACST ADT AEDT AEST AKDT AKST AST AWST BRT BST CAT CDT CST EAT HKT HST ICT IDT IST MET MEST MSK MST NZDT NZST \
                           PHT PKT PST SAST SGT WAT WIB";

/// How many bytes at the start of `rest`, which follows a marked time, still belong to it: `PM`, a zone's name, or an offset.
fn tail_len(rest: &[u8]) -> usize {
    let mut len = 0;
    while let [b' ', after @ ..] = &rest[len..]
        && len < 20
    {
        let word = &after
            [..after.iter().take(8).take_while(|byte| byte.is_ascii_alphanumeric() || b"+-:".contains(byte)).count()];
        let word = word.strip_suffix(b":").unwrap_or(word);
        let names = ZONES.iter().map(|zone| zone.0).chain(["UTC", "GMT", "AM", "PM"]).chain(OTHER_ZONES.split(' '));
        let belongs = match word {
            [b'+' | b'-', b'0' | b'1', b'0'..=b'9', minutes @ ..] => {
                matches!(minutes.strip_prefix(b":").unwrap_or(minutes), b"00" | b"30" | b"45")
            }
            [b'A'..=b'Z', b'A'..=b'Z', ..] => { names }.any(|name| name.as_bytes() == word),
            _ => false,
        };
        if !belongs {
            break;
        }
        len += 1 + word.len();
    }
    len
}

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
    /// Writes `text` as a JSON string in RFC 3339, if it has one reading. `rest` is what follows it in its line.
    #[inline]
    pub fn write(&self, out: &mut Vec<u8>, text: &str, rest: &[u8], notation: &Notation) -> bool {
        if let Some(ChosenType { layout: Some(layout), .. }) = &notation.chosen {
            return self.write_by_layout(out, text, layout);
        }
        let Some(stamp) =
            Timestamp::parse_str(text).or_else(|| notation.chosen.as_ref().and(Timestamp::since_1970(text)))
        else {
            return false;
        };
        let tail = if stamp.zone == Zone::Unknown { tail_len(rest) } else { 0 };
        let with_tail = (tail > 0).then(|| [text.as_bytes(), &rest[..tail]].concat());
        let stamp = with_tail.as_deref().and_then(Timestamp::parse).unwrap_or(stamp);
        self.write_stamp(out, &stamp.in_order(notation.date_order))
    }

    /// A layout that has no time of day gives a date alone.
    fn write_by_layout(&self, out: &mut Vec<u8>, text: &str, layout: &str) -> bool {
        let Ok(read) = jiff::fmt::strtime::parse(layout, text) else { return false };
        let utc = read.timestamp().map(|instant| Offset::UTC.to_datetime(instant));
        let date = utc.map(|utc| utc.date()).or(read.to_date().ok());
        let Some(time) = utc.map(|utc| utc.time()).or(read.hour().and(read.to_time().ok())) else {
            return date.map(|date| out.extend(format!("\"{date}\"").bytes())).is_some();
        };
        let mut fraction = format!("{:09}", time.subsec_nanosecond());
        fraction.truncate(fraction.trim_end_matches('0').len().next_multiple_of(3));
        let day = date.map(|date| (date.month(), date.day())).or(read.month().zip(read.day()));
        let stamp = Timestamp {
            year: date.map(|date| date.year().cast_unsigned()),
            date: day.map(|(month, day)| (month.cast_unsigned(), day.cast_unsigned())),
            time: [time.hour(), time.minute(), time.second()].map(i8::cast_unsigned),
            fraction: &fraction,
            zone: utc
                .map(|_| Offset::UTC)
                .or(read.offset())
                .map_or(Zone::Unknown, |offset| Zone::Offset(minutes(offset))),
            ..Timestamp::default()
        };
        self.write_stamp(out, &stamp)
    }

    #[inline]
    fn write_stamp(&self, out: &mut Vec<u8>, stamp: &Timestamp) -> bool {
        let Some((time, minutes_east)) = self.resolve(stamp).filter(|(time, _)| time.year() >= 0) else { return false };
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
            out.extend((stamp.fraction.len()..3).filter(|_| stamp.counts_milliseconds).map(|_| b'0'));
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
        // When summer time ends, an hour comes twice, and only the zone's abbreviation says which is meant.
        let in_zone = || {
            let zone = self.zone.as_ref()?;
            let offsets = match (zone.to_ambiguous_timestamp(time).offset(), stamp.zone) {
                (AmbiguousOffset::Unambiguous { offset }, _) => [offset; 2],
                (AmbiguousOffset::Fold { before, after }, Zone::Named(_)) => [before, after],
                _ => return None,
            };
            let has_name = |offset: &Offset, name| {
                offset.to_timestamp(time).is_ok_and(|at| zone.to_offset_info(at).abbreviation() == name)
            };
            offsets
                .into_iter()
                .find(|offset| !matches!(stamp.zone, Zone::Named(name) if !has_name(offset, name)))
                .map(minutes)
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
        let (mut out, (text, rest)) = (Vec::new(), text.split_once('|').unwrap_or((text, "")));
        clock
            .write(&mut out, text, rest.as_bytes(), &Notation::default())
            .then(|| serde_json::from_slice(&out).unwrap())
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
            (&told, "2026-10-25 02:30:00", None),
            (&told, "2026-03-29 02:30:00", None),
            (&told, "2026-10-25 02:30:00| CET x", Some("2026-10-25T02:30:00+01:00")),
            (&told, "2026-02-05 01:00:00| PM -0800", Some("2026-02-05T13:00:00-08:00")),
            (&told, "2026-02-05 01:00:00| IST:", None),
            (&told, "2026-02-05 01:00:00| POST /", Some("2026-02-05T01:00:00+01:00")),
            (&told, "20260205-1:00:00:7", Some("2026-02-05T01:00:00.007+01:00")),
            (&told, "Feb 30 08:03:09", None),
            (&told, "03/04/2026 08:03:09", None),
        ];
        for (clock, text, expected) in cases {
            assert_eq!(written(clock, text).as_deref(), expected, "{text}");
        }
    }

    #[test]
    fn a_chosen_type_reads_counts_and_layouts() {
        let clock = Clock { year: Some(Year::Given(2026)), zone: Some(TimeZone::UTC) };
        for (chosen, text, expected) in [
            ("time", "1773738300", "2026-03-17T09:05:00Z"),
            ("time", "1773738300017", "2026-03-17T09:05:00.017Z"),
            ("time", "17737383000", ""),
            ("time:%y%m%d %H%M%S", "081109 203615", "2008-11-09T20:36:15Z"),
            ("time:%d.%m %H:%M:%S%.f %z", "03.04 10:00:01.25 +0200", "2026-04-03T10:00:01.250+02:00"),
            ("time:%d/%m/%Y", "03/04/2026", "2026-04-03"),
            ("time:%s", "86400", "1970-01-02T00:00:00Z"),
        ] {
            let (notation, mut out) = (Notation { chosen: chosen.parse().ok(), ..Notation::default() }, Vec::new());
            assert_eq!(clock.write(&mut out, text, b"", &notation), !expected.is_empty(), "{text}");
            assert_eq!(str::from_utf8(&out).unwrap().trim_matches('"'), expected);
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
