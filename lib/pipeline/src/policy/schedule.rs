//! A cron schedule in a time zone.

use chrono::TimeZone;
use chrono_tz::Tz;
use croner::Cron;
use croner::parser::{CronParser, Seconds, Year};
use jiff::Timestamp;

#[derive(Clone, Debug)]
pub struct Schedule {
    cron: Cron,
    zone: Tz,
}

impl Schedule {
    pub(crate) fn parse(text: &str, zone: Tz) -> Result<Self, String> {
        let parser = CronParser::builder()
            .seconds(Seconds::Disallowed)
            .year(Year::Disallowed)
            .sloppy_ranges(true)
            .build();
        let cron = parser
            .parse(text)
            .map_err(|error| format!("must be five cron fields, such as \"0 3 * * *\": {error}"))?;
        let schedule = Self { cron, zone };
        schedule.next_after(Timestamp::UNIX_EPOCH).ok_or("names a date that never comes")?;
        Ok(schedule)
    }

    /// The first time that it names after this one.
    pub fn next_after(&self, time: Timestamp) -> Option<Timestamp> {
        let time = self.zone.timestamp_opt(time.as_second(), 0).single()?;
        Timestamp::from_second(self.cron.find_next_occurrence(&time, false).ok()?.timestamp()).ok()
    }
}
