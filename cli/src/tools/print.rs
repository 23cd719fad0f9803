//! What reaches the terminal. Text from a webhook or a target is made harmless here.

use super::Exit;
use crate::output::{printable, printable_json};
use anyhow::{Result, bail};
use std::io::{IsTerminal, Write, stderr, stdin, stdout};
use std::time::{Duration, Instant};
use unicode_width::UnicodeWidthStr;

/// In a table. `show` and JSON give the whole text.
const WIDEST_CELL: usize = 90;

pub fn bytes(bytes: &[u8]) -> Result<()> {
    let mut stdout = stdout().lock();
    stdout.write_all(bytes)?;
    Ok(stdout.flush()?)
}

/// Exact for a file or a pipe, and escaped for a terminal.
pub fn body(body: &[u8]) -> Result<()> {
    if stdout().is_terminal() {
        bytes(lines(&String::from_utf8_lossy(body)).as_bytes())
    } else {
        bytes(body)
    }
}

pub fn lines(text: &str) -> String {
    text.lines().map(|line| printable(line) + "\n").collect()
}

pub fn json(value: &impl serde::Serialize) -> String {
    printable_json(&serde_json::to_string_pretty(value).expect("the API's types are JSON"))
}

/// As one word of a shell command.
pub fn quoted(text: &str) -> String {
    shlex::try_quote(&printable(text))
        .expect("NUL is not printable")
        .into()
}

pub fn or_none(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

pub fn table<const N: usize>(
    head: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let cell = |text: String| match text.char_indices().nth(WIDEST_CELL) {
        Some((end, _)) => printable(&text[..end]) + "…",
        None if text.is_empty() => "-".into(),
        None => printable(&text),
    };
    let rows: Vec<_> = [head.map(String::from)]
        .into_iter()
        .chain(rows)
        .map(|row| row.map(cell))
        .collect();
    let widths: [_; N] =
        std::array::from_fn(|n| rows.iter().map(|row| row[n].width()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let padded = row
            .iter()
            .zip(widths)
            .map(|(cell, width)| cell.clone() + &" ".repeat(width + 2 - cell.width()));
        padded.collect::<String>().trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

/// A name and a value to a line, without the empty ones.
pub fn fields(fields: &[(&str, &str)]) -> String {
    let present = fields.iter().filter(|(_, value)| !value.is_empty());
    present
        .map(|(name, value)| format!("{:<17}{}\n", format!("{name}:"), printable(value)))
        .collect()
}

/// Asks before a change that `question` describes, unless `yes` has answered it.
pub fn confirm(question: &str, yes: bool) -> Result<()> {
    if yes {
        return Ok(());
    } else if !stdin().is_terminal() {
        let why = "there is no terminal to ask on, so nothing was changed: add --yes";
        return Err(Exit::Usage.because(format!("{question} But {why}")));
    }
    eprint!("{} [y/N] ", printable(question));
    let mut answer = String::new();
    stdin().read_line(&mut answer)?;
    if !matches!(&*answer.trim().to_lowercase(), "y" | "yes") {
        bail!("nothing was changed");
    }
    Ok(())
}

/// A line that is rewritten on a terminal, and repeated now and then in a log.
pub struct Ticker(Instant);

impl Ticker {
    pub fn start() -> Self {
        Self(Instant::now())
    }

    pub fn show(&mut self, line: &str) {
        if stderr().is_terminal() {
            eprint!("\r\x1b[K{}", printable(line));
        } else if self.0.elapsed() > Duration::from_secs(5) {
            self.0 = Instant::now();
            eprintln!("{}", printable(line));
        }
    }

    pub fn clear(&self) {
        if stderr().is_terminal() {
            eprint!("\r\x1b[K");
        }
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        self.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_line_up_whatever_they_hold() {
        let rows = [
            ["日本".into(), "a\x1b[2J".into()],
            [String::new(), "b".into()],
        ];
        assert_eq!(
            table(["A", "B"], rows),
            "A     B\n日本  a\\u{1b}[2J\n-     b\n"
        );
    }

    #[test]
    fn json_keeps_its_meaning_and_loses_its_controls() {
        let text = "é\x1b\u{7f}\u{9b}\u{202e}";
        assert_eq!(json(&text), r#""é\u001b\u007f\u009b\u202e""#);
    }
}
