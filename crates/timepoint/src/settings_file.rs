//! The TOML settings file. Its values become the options' defaults, so each is checked just as on
//! the command line.

use std::path::Path;

use anyhow::{Context, bail};
use clap::{Arg, Command};
use toml::{Table, Value};

pub fn apply(path: &Path, mut command: Command) -> anyhow::Result<Command> {
    let place = || format!("cannot use the settings in {}", path.display());
    let text = std::fs::read_to_string(path).with_context(place)?;
    // The parser's own message quotes the line, which may hold the token.
    let table = text.parse::<Table>().map_err(|error| {
        let line = text[..error.span().map_or(0, |span| span.start)].matches('\n').count() + 1;
        anyhow::anyhow!("line {line}: {}", error.message())
    });
    for (key, value) in table.with_context(place)? {
        let long = key.replace('_', "-");
        let is_named = |arg: &Arg| arg.get_long() == Some(&long);
        if !command.get_subcommands().flat_map(Command::get_arguments).any(is_named) {
            bail!("{}: there is no setting called {key:?}", place());
        }
        let values: Vec<String> = match value {
            Value::Array(values) => values.into_iter().map(as_text).collect(),
            value => vec![as_text(value)],
        };
        let set =
            |arg: Arg| arg.default_values(values.clone()).required(false).hide_default_value(true);
        command = command.mut_subcommands(|subcommand| {
            subcommand.mut_args(|arg| if is_named(&arg) { set(arg) } else { arg })
        });
    }
    Ok(command)
}

fn as_text(value: Value) -> String {
    match value {
        Value::String(text) => text,
        value => value.to_string(),
    }
}
