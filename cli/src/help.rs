//! What the command line says to someone who is finding their way: examples and suggestions.

use clap::error::{ContextKind, ContextValue};
use hookline_pipeline::closest;

/// Each command, and the arguments of its examples.
#[rustfmt::skip]
const EXAMPLES: &[(&str, &[&str])] = &[
    ("hookline", &["dev -f pipeline.yaml", "send -f pipeline.yaml", "status -n shop"]),
    ("hookline dev", &["-f pipeline.yaml"]),
    ("hookline check", &["-f pipeline.yaml -f secrets.yaml", "-f pipeline.yaml --topic orders/paid --event order.json"]),
    ("hookline test", &["-f pipeline.yaml -f tests.yaml"]),
    ("hookline send", &["-f pipeline.yaml --topic orders/paid --body order.json", "-f pipeline.yaml --count 100 --duplicates 10"]),
    ("hookline sink", &["--listen 127.0.0.1:9001", "--fail 2 --status 503"]),
    ("hookline status", &["-n shop", "-A", "--admin-url http://127.0.0.1:8081"]),
    ("hookline console", &["-n shop"]),
    ("hookline events", &["list --since 1h", "show 4711"]),
    ("hookline events list", &["--find 1042", "--topic 'orders/*' --since 4h", "--since 1d --where 'body.test'", "--status pending --target erp"]),
    ("hookline events show", &["4711", "4711 --body"]),
    ("hookline events timeline", &["4711"]),
    ("hookline dlq", &["--target erp", "replay --target erp --since 4h"]),
    ("hookline dlq list", &["--target erp --error-contains 'HTTP 422'"]),
    ("hookline dlq show", &["12"]),
    ("hookline dlq replay", &["12", "--target erp --since 4h --dry-run", "--state Delivered --target erp --since 2h --new-idempotency-key"]),
    ("hookline dlq discard", &["--account test.myshopify.com --reason 'Test orders'"]),
    ("hookline dlq resolve", &["12 --reason 'Entered by hand'"]),
    ("hookline held", &["list", "approve 7"]),
    ("hookline held list", &["--target supplier"]),
    ("hookline held show", &["7 --body"]),
    ("hookline held approve", &["7 --reason 'The customer has confirmed it'"]),
    ("hookline held reject", &["7 --reason Fraud"]),
    ("hookline replays", &["list", "stop erp-outage"]),
    ("hookline replays list", &["-n shop"]),
    ("hookline replays show", &["erp-outage --wait"]),
    ("hookline replays suspend", &["erp-outage"]),
    ("hookline replays resume", &["erp-outage"]),
    ("hookline replays continue", &["erp-outage"]),
    ("hookline replays stop", &["erp-outage"]),
    ("hookline diff", &["-f pipeline.yaml --since 7d --fail-on failed"]),
    ("hookline listen", &["--to http://localhost:3000/webhooks --topic 'orders/*'"]),
    ("hookline backfill", &["--source shopify --since 72h"]),
    ("hookline erase", &["--account example.myshopify.com --customer ada@example.com --dry-run"]),
    ("hookline audit", &["--all -o json", "--action read --since 1w --all --csv"]),
    ("hookline completions", &["bash"]),
    ("hookline operator", &["--image example.com/hookline:0.1.0 --database-url postgres://db/hookline"]),
    ("hookline console-server", &["--url https://hookline.example.com --issuer https://id.example.com --client-id hookline --key KEY"]),
    ("hookline receiver", &["-f pipeline.yaml --database-url postgres://db/hookline"]),
    ("hookline worker", &["-f pipeline.yaml --database-url postgres://db/hookline"]),
    ("hookline migrate", &["-f pipeline.yaml --database-url postgres://db/hookline"]),
];

/// Ends the help of this command, and of all below it, with examples. `path` is how it is called.
pub fn with_examples(command: clap::Command, path: &str) -> clap::Command {
    let command = command.mut_subcommands(|inner| {
        let path = format!("{path} {}", inner.get_name());
        with_examples(inner, &path)
    });
    let Some((_, examples)) = EXAMPLES.iter().find(|(name, _)| *name == path) else {
        return command;
    };
    let heading = *command.get_styles().get_header();
    let mut text = format!("{heading}Examples:{heading:#}");
    for arguments in *examples {
        text += &format!("\n  {path} {arguments}");
    }
    command.after_help(text)
}

/// Left to itself, clap answers `--force` with `--source`, and `get` with `test`.
pub fn without_far_suggestions(mut error: clap::Error) -> clap::Error {
    use ContextKind::*;
    for (typed, suggested) in [
        (InvalidSubcommand, SuggestedSubcommand),
        (InvalidArg, SuggestedArg),
        (InvalidValue, SuggestedValue),
    ] {
        let offers = match error.remove(suggested) {
            Some(ContextValue::String(offer)) => vec![offer],
            Some(ContextValue::Strings(offers)) => offers,
            _ => continue,
        };
        let typed = error.get(typed).map(ToString::to_string);
        let typed = typed.unwrap_or_default();
        // The dashes would make a short flag look long enough for two slips.
        let word = typed.trim_start_matches('-');
        let dashes = &typed[..typed.len() - word.len()];
        let names = offers.iter().map(|offer| offer.trim_start_matches('-'));
        if let Some(name) = closest(word, names) {
            error.insert(suggested, ContextValue::String(format!("{dashes}{name}")));
        } else if suggested == SuggestedArg {
            // It shows the command with the flag that was offered.
            error.remove(Usage);
        }
    }
    error
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::command_line;

    fn each_command(
        command: &clap::Command,
        path: &str,
        visit: &mut impl FnMut(&str, &clap::Command),
    ) {
        visit(path, command);
        for inner in command.get_subcommands() {
            each_command(inner, &format!("{path} {}", inner.get_name()), visit);
        }
    }

    #[test]
    fn every_command_and_argument_has_help() {
        let mut lacking = Vec::new();
        each_command(&command_line(), "hookline", &mut |path, command| {
            if command.get_about().is_none() {
                lacking.push(path.to_owned());
            }
            for argument in command.get_arguments() {
                if argument.get_help().is_none() {
                    lacking.push(format!("{path}: {}", argument.get_id()));
                }
            }
        });
        assert!(lacking.is_empty(), "these need a /// line: {lacking:#?}");
    }

    #[test]
    fn every_command_has_examples_that_it_accepts() {
        let mut paths = Vec::new();
        each_command(&command_line(), "hookline", &mut |path, command| {
            let help = command.get_after_help();
            let help = help.unwrap_or_else(|| panic!("{path} needs a line in EXAMPLES"));
            let help = help.to_string();
            assert!(help.starts_with(&format!("Examples:\n  {path} ")), "{help}");
            for example in help.lines().skip(1) {
                let words = shlex::split(example).unwrap();
                if let Err(error) = command_line().try_get_matches_from(words) {
                    panic!("{example}: {error}");
                }
            }
            paths.push(path.to_owned());
        });
        for (path, _) in EXAMPLES {
            assert!(paths.iter().any(|it| it == path), "{path} is no command");
        }
    }

    fn refusal(line: &str) -> String {
        let words = format!("hookline {line}");
        let result = command_line().try_get_matches_from(words.split(' '));
        without_far_suggestions(result.unwrap_err()).to_string()
    }

    #[test]
    fn a_slip_gets_a_suggestion() {
        for (line, meant) in [
            ("statsu", "status"),
            ("replay", "replays"),
            ("dlq replay --dryrun", "--dry-run"),
            ("events list --acount a", "--account"),
            ("status -o jsno", "json"),
        ] {
            let message = refusal(line);
            assert!(message.contains(&format!("exists: '{meant}'")), "{message}");
        }
    }

    #[test]
    fn another_word_gets_none() {
        for (line, far) in [
            ("get", "test"),
            ("start", "status"),
            ("dlq replay --force", "--source"),
            ("check --strict", "--topic"),
        ] {
            let message = refusal(line);
            assert!(!message.contains(far), "{message}");
        }
    }
}
