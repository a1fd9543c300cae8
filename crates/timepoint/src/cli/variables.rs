//! The `TIMEPOINT_*` variables.

use clap::Command;

use super::settings_file::likeliest;

/// Gives each option its variable.
pub fn attach(command: Command) -> anyhow::Result<Command> {
    let command = command.mut_subcommands(|subcommand| {
        subcommand.mut_args(|arg| match arg.get_long() {
            Some(long) => {
                let variable = format!("TIMEPOINT_{}", long.to_uppercase().replace('-', "_"));
                arg.env(variable).hide_env_values(true)
            }
            None => arg,
        })
    });
    check_spelling(&command).map(|()| command)
}

/// Only a near miss is an error: Kubernetes and people's scripts set variables with our prefix too.
fn check_spelling(command: &Command) -> anyhow::Result<()> {
    let options = command.get_subcommands().chain([command]).flat_map(Command::get_arguments);
    let variables = options.filter_map(|arg| arg.get_env()?.to_str()?.strip_prefix("TIMEPOINT_"));
    let known: Vec<_> = variables.chain(["LOG"]).collect();
    for (variable, _) in std::env::vars_os() {
        if let Some(name) = variable.to_str().and_then(|it| it.strip_prefix("TIMEPOINT_"))
            && let Some(meant) = likeliest(&name.to_uppercase(), known.iter().copied())
        {
            anyhow::ensure!(
                name == meant,
                "there is no setting called TIMEPOINT_{name} (is it TIMEPOINT_{meant}?)"
            );
        }
    }
    Ok(())
}
