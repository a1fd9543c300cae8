use std::process::ExitCode;

fn main() -> ExitCode {
    match timepoint::run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
