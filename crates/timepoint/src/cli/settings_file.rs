//! The TOML settings file. Its values become the options' defaults, so each is checked just as on
//! the command line.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, bail, ensure};
use clap::{Arg, ArgAction, Command};
use toml::{Table, Value};

use crate::files;

const LIMIT_BYTES: u64 = 1 << 20;

pub fn apply(path: &Path, mut command: Command) -> anyhow::Result<Command> {
    let place = || format!("cannot use the settings in {}", path.display());
    let mut seen = BTreeSet::new();
    for (key, value) in read(path).with_context(place)? {
        let long = key.to_lowercase().replace('_', "-");
        ensure!(seen.insert(long.clone()), "{}: {key} is set twice", place());
        let values = values(&command, &key, &long, value).with_context(place)?;
        let set = |arg: Arg| {
            // It may be a secret, which `--help` must not show.
            let has_value = arg.get_action().takes_values();
            arg.default_values(values.clone()).required(false).hide_default_value(has_value)
        };
        command = command.mut_subcommands(|subcommand| {
            subcommand.mut_args(|arg| if arg.get_long() == Some(&long) { set(arg) } else { arg })
        });
    }
    Ok(command)
}

fn read(path: &Path) -> anyhow::Result<Table> {
    let bytes = files::read(path, LIMIT_BYTES)?;
    let text = files::text(&bytes, None)?.replace("\r\n", "\n").replace('\r', "\n");
    // The parser's own message quotes the line, which may hold the token.
    text.parse::<Table>().map_err(|error| {
        let line = text[..error.span().map_or(0, |span| span.start)].matches('\n').count() + 1;
        anyhow::anyhow!("line {line}: {}", error.message())
    })
}

fn values(command: &Command, key: &str, long: &str, value: Value) -> anyhow::Result<Vec<String>> {
    let options = || command.get_subcommands().flat_map(Command::get_arguments);
    let Some(option) = options().find(|arg| arg.get_long() == Some(long)) else {
        let meant = likeliest(long, options().filter_map(Arg::get_long));
        let hint = meant.map(|meant| format!(" (is it {}?)", meant.replace('-', "_")));
        bail!("there is no setting called {key:?}{}", hint.unwrap_or_default());
    };
    let values = match value {
        Value::Array(values) => values,
        value => vec![value],
    };
    let is_list = matches!(option.get_action(), ArgAction::Append);
    ensure!(is_list || values.len() == 1, "{key} takes one value, not a list");
    let text = |value| match value {
        Value::Table(_) | Value::Array(_) => bail!("{key} takes a value, not a table"),
        // In double quotes, C:\temp holds a tab.
        Value::String(text) if text.contains(char::is_control) => {
            bail!("{key} holds a control character: put a path with backslashes in single quotes")
        }
        Value::String(text) => Ok(text),
        value => Ok(value.to_string()),
    };
    values.into_iter().map(text).collect()
}

/// The name that a slip of the finger would turn into this one, or two slips in a long name.
pub fn likeliest<'a>(written: &str, names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let (slips, name) =
        names.map(|name| (strsim::damerau_levenshtein(written, name), name)).min()?;
    (slips <= if name.len() < 8 { 1 } else { 2 }).then_some(name)
}
