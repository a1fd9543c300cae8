use std::process::ExitCode;

fn main() -> ExitCode {
    match timepoint::run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {}", timepoint::explain(&error));
            ExitCode::FAILURE
        }
    }
}
