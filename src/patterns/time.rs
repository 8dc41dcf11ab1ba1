//! Reading of timestamps in the layouts that logs use, without being told which.

use serde::{Deserialize, Serialize};

use crate::text::{MONTHS, WEEKDAYS};

/// The parts of a timestamp, as far as its text gives them. None has been checked against the calendar.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Timestamp<'a> {
    /// With its century.
    pub year: Option<u16>,
    /// The month and the day, unless they are missing or could be either way round.
    pub date: Option<(u8, u8)>,
    /// The two numbers of a date that could be either way round.
    pub unordered: Option<(u8, u8)>,
    /// The hour, the minute and the second.
    pub time: [u8; 3],
    /// The digits after the seconds' point.
    pub fraction: &'a str,
    /// Whether those follow a colon, and so count milliseconds, however few they are.
    pub counts_milliseconds: bool,
    /// Where it was taken.
    pub zone: Zone<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum DateOrder {
    DayFirst,
    MonthFirst,
}

/// What a timestamp says of its time zone.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Zone<'a> {
    /// Nothing.
    #[default]
    Unknown,
    /// Minutes east of UTC.
    Offset(i16),
    /// An abbreviation such as `CST`, which may stand for several.
    Named(&'a str),
}

/// The first three letters of each of `names`, as one number.
const fn codes<const N: usize>(names: [&str; N]) -> [u32; N] {
    let (mut codes, mut at) = ([0; N], 0);
    while at < N {
        let name = names[at].as_bytes();
        codes[at] = u32::from_le_bytes([name[0], name[1], name[2], 0]);
        at += 1;
    }
    codes
}

/// The place, from 1, of the one of `names` that `word` is the first three letters or more of.
#[inline]
fn place_in<const N: usize>((names, codes): (&[&str; N], [u32; N]), word: &[u8]) -> Option<u8> {
    let (&[first, second, third], rest) = word.split_first_chunk()?;
    let code = u32::from_le_bytes([first, second, third, 0]) | 0x20_2020;
    let at = codes.iter().position(|&other| other == code)?;
    names[at].as_bytes().get(3..word.len())?.eq_ignore_ascii_case(rest).then_some(at as u8 + 1)
}

fn month_of(word: &[u8]) -> Option<u8> {
    place_in((&MONTHS, const { codes(MONTHS) }), word)
}

fn is_weekday(word: &[u8]) -> bool {
    place_in((&WEEKDAYS, const { codes(WEEKDAYS) }), word).is_some()
}

/// The value of a few digits, unless it is too large.
#[inline]
fn number<T: TryFrom<u32>>(digits: &str) -> Option<T> {
    let value =
        digits.bytes().try_fold(0u32, |sum, digit| sum.checked_mul(10)?.checked_add(u32::from(digit - b'0')))?;
    value.try_into().ok().filter(|_| !digits.is_empty())
}

pub(crate) fn is_month_or_weekday(word: &[u8]) -> bool {
    month_of(word).is_some() || is_weekday(word)
}

struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    #[inline(always)]
    fn run(&mut self, test: impl FnMut(&u8) -> bool) -> &'a str {
        let run;
        (run, self.0) = self.0.split_at(self.0.bytes().take_while(test).count());
        run
    }

    #[inline(always)]
    fn eat<const N: usize>(&mut self, any_of: &[u8; N]) -> bool {
        let is_next = self.0.as_bytes().first().is_some_and(|next| any_of.iter().any(|byte| byte == next));
        self.0 = &self.0[usize::from(is_next)..];
        is_next
    }

    #[inline(always)]
    fn two_digits(&mut self) -> Option<u8> {
        let &[tens @ b'0'..=b'9', ones @ b'0'..=b'9', ..] = self.0.as_bytes() else { return None };
        self.0 = &self.0[2..];
        Some(10 * (tens - b'0') + (ones - b'0'))
    }

    /// What follows the sign of `+01:00`, `+0100` or `+01`, in minutes.
    fn offset(&mut self) -> Option<i16> {
        let hours = self.two_digits()?;
        self.eat(b":");
        Some(i16::from(hours) * 60 + i16::from(self.two_digits().unwrap_or(0)))
    }
}

impl<'a> Timestamp<'a> {
    /// Reads `text` if it is a time of day, with any date before it and any zone or year after it.
    pub fn parse(text: &'a [u8]) -> Option<Self> {
        Self::parse_str(str::from_utf8(text).ok()?)
    }

    /// The same for a text that is known to be UTF-8.
    pub fn parse_str(text: &'a str) -> Option<Self> {
        let mut cursor = Cursor(Some(text).filter(|text| text.len() <= 64)?);
        let (mut stamp, mut month, mut numbers, mut count) = (Self::default(), None, [""; 3], 0);
        let hour = loop {
            let (digits, word) = (cursor.run(u8::is_ascii_digit), cursor.run(u8::is_ascii_alphabetic));
            // In `03/Apr/2026:04:11:00` a colon follows the year too.
            if word.is_empty() && (1..=2).contains(&digits.len()) && cursor.eat(b":") {
                break number(digits)?;
            }
            if !digits.is_empty() {
                *numbers.get_mut(count)? = digits;
                count += 1;
            }
            let named = if word.is_empty() { None } else { month_of(word.as_bytes()) };
            month = month.or(named);
            let is_known = word.is_empty() || word == "T" || named.is_some() || is_weekday(word.as_bytes());
            let moved = cursor.eat(b" -/.,:_") || !digits.is_empty() || !word.is_empty();
            (is_known && moved).then_some(())?;
        };
        // `10.1.2.3:22` is an address with its port.
        let is_dotted = || text.bytes().take_while(|&byte| byte != b':').filter(|&byte| byte == b'.').count() == 3;
        (numbers.iter().any(|number| number.len() == 4) || !is_dotted()).then_some(())?;
        stamp.time = [hour, cursor.two_digits()?, if cursor.eat(b":") { cursor.two_digits()? } else { 0 }];
        stamp.counts_milliseconds = cursor.0.starts_with(':');
        if cursor.eat(b".,:") {
            stamp.fraction = Some(cursor.run(u8::is_ascii_digit)).filter(|digits| !digits.is_empty())?;
        }
        while !cursor.0.is_empty() {
            cursor.run(|&byte| byte == b' ');
            let is_west = cursor.0.starts_with('-');
            if cursor.eat(b"+-") {
                stamp.zone = Zone::Offset(cursor.offset()? * if is_west { -1 } else { 1 });
                continue;
            }
            match (cursor.run(u8::is_ascii_alphanumeric), stamp.zone) {
                ("AM" | "am", _) => stamp.time[0] %= 12,
                ("PM" | "pm", _) => stamp.time[0] = stamp.time[0] % 12 + 12,
                ("Z" | "UTC" | "GMT", Zone::Unknown) => stamp.zone = Zone::Offset(0),
                (year, _) if year.len() == 4 && year.bytes().all(|b| b.is_ascii_digit()) => {
                    stamp.year = year.parse().ok()
                }
                (name, zone) if (3..=5).contains(&name.len()) && name.ends_with(['T', 'C']) => {
                    stamp.zone = if zone == Zone::Unknown { Zone::Named(name) } else { zone };
                }
                _ => return None,
            }
        }
        stamp.set_date(month, &numbers[..count]);
        Some(stamp)
    }

    /// Reads seconds since 1970, with any decimals, or the same in milli-, micro- or nanoseconds. Their digits tell which.
    pub fn since_1970(text: &'a str) -> Option<Self> {
        let (seconds, fraction) = match text.split_once('.') {
            Some(parts) => parts,
            None => text.split_at_checked(text.len().checked_sub(text.len().saturating_sub(9) / 3 * 3)?)?,
        };
        let is_sound = (9..=10).contains(&seconds.len())
            && seconds.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit());
        let time = jiff::tz::Offset::UTC
            .to_datetime(jiff::Timestamp::from_second(seconds.parse().ok().filter(|_| is_sound)?).ok()?);
        let [month, day, hour, minute, second] =
            [time.month(), time.day(), time.hour(), time.minute(), time.second()].map(i8::cast_unsigned);
        let (year, date) = (Some(time.year().cast_unsigned()), Some((month, day)));
        Some(Self { year, date, time: [hour, minute, second], fraction, zone: Zone::Offset(0), ..Self::default() })
    }

    /// The order of day and month, if its date shows that.
    pub fn date_order(&self) -> Option<DateOrder> {
        match self.unordered? {
            (13.., ..=12) => Some(DateOrder::DayFirst),
            (..=12, 13..) => Some(DateOrder::MonthFirst),
            _ => None,
        }
    }

    /// The same with its date, if that needed an `order`.
    pub fn in_order(self, order: Option<DateOrder>) -> Self {
        let ordered =
            |((first, second), order)| if order == DateOrder::DayFirst { (second, first) } else { (first, second) };
        Self { date: self.date.or(self.unordered.zip(order).map(ordered)), ..self }
    }

    fn set_date(&mut self, named_month: Option<u8>, numbers: &[&str]) {
        let (year, month, day) = match (named_month, numbers) {
            (Some(_), &[day]) => ("", "", day),
            (Some(_), &[year, day] | &[day, year]) if year.len() == 4 => (year, "", day),
            (None, &[year, month, day]) if year.len() == 4 => (year, month, day),
            (None, &[packed]) if packed.len() == 8 => (&packed[..4], &packed[4..6], &packed[6..]),
            (None, &[packed]) if packed.len() == 4 => ("", &packed[..2], &packed[2..]),
            (None, &[first, second, year]) if year.len() == 4 => {
                self.unordered = number(first).zip(number(second));
                (year, "", "")
            }
            _ => return,
        };
        self.year = self.year.or(number(year));
        self.date = named_month.or(number(month)).zip(number(day));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn layouts_are_told_apart_by_their_form() {
        let cases = [
            ("03/Apr/2026:04:11:00 -0800", Some(2026), Some((4, 3)), [4, 11, 0], "", Zone::Offset(-480)),
            ("2026-04-11T06:14:52.118+05:30", Some(2026), Some((4, 11)), [6, 14, 52], "118", Zone::Offset(330)),
            ("2020-03-11 20:41:56,5 CET", Some(2020), Some((3, 11)), [20, 41, 56], "5", Zone::Named("CET")),
            ("Sun Dec  4 20:21:08 2005", Some(2005), Some((12, 4)), [20, 21, 8], "", Zone::Unknown),
            ("Mar 2, 2026 12:03:09 AM", Some(2026), Some((3, 2)), [0, 3, 9], "", Zone::Unknown),
            ("0312 10:11:12Z", None, Some((3, 12)), [10, 11, 12], "", Zone::Offset(0)),
            ("17/06/09 10:11", None, None, [10, 11, 0], "", Zone::Unknown),
        ];
        for (text, year, date, time, fraction, zone) in cases {
            assert_eq!(
                Timestamp::parse(text.as_bytes()),
                Some(Timestamp { year, date, time, fraction, zone, ..Timestamp::default() }),
                "{text}"
            );
        }
        for text in ["", "Apr 11", "<38>Apr 11 06:14:52", "06:14:52 gate", "06:14:52 INFO", "10.1.2.3:22", "é:00"] {
            assert_eq!(Timestamp::parse(text.as_bytes()), None, "{text}");
        }
    }
}
