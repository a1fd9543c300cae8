//! Builds the web console with npm, and lists its files for `src/console/assets.rs` to embed.
//!
//! npm works on a copy in `OUT_DIR`, so the source tree is only read.

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

const LOCK: &str = "package-lock.json";
const SOURCES: [&str; 7] =
    ["package.json", LOCK, "tsconfig.json", "vite.config.ts", "index.html", "driver.html", "src"];

fn main() -> Result<(), Box<dyn Error>> {
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("Cargo set no OUT_DIR")?);
    let work = out.join("console");
    for folder in ["src", "dist"].map(|name| work.join(name)).iter().filter(|it| it.exists()) {
        fs::remove_dir_all(folder)?;
    }
    fs::create_dir_all(&work)?;
    for name in SOURCES {
        println!("cargo::rerun-if-changed=console/{name}");
        copy(&Path::new("console").join(name), &work.join(name))?;
    }
    let mut list = String::new();
    match build(&work) {
        Ok(()) => {
            for file in fs::read_dir(work.join("dist"))? {
                let file = file?;
                let [name, path] = [file.file_name().into(), file.path()]
                    .map(|it: PathBuf| it.display().to_string());
                writeln!(list, "({name:?}, include_bytes!({path:?})),")?;
            }
        }
        Err(cause) => {
            println!(
                "cargo::warning=The web console is left out. It needs Node.js 20.19+ and npm."
            );
            cause.to_string().lines().for_each(|line| println!("cargo::warning={line}"));
        }
    }
    Ok(fs::write(out.join("console_files.rs"), format!("&[{list}]"))?)
}

fn build(work: &Path) -> io::Result<()> {
    // A copy of the lock file records what is installed. It is made last, so a failure is retried.
    let (wanted, installed) = (fs::read(work.join(LOCK))?, work.join("node_modules").join(LOCK));
    if fs::read(&installed).ok().as_ref() != Some(&wanted) {
        npm(&["ci", "--omit=dev", "--ignore-scripts", "--prefer-offline", "--no-audit"], work)?;
        fs::write(installed, wanted)?;
    }
    npm(&["run", "build"], work)
}

fn npm(arguments: &[&str], folder: &Path) -> io::Result<()> {
    let failed = |cause| io::Error::other(format!("npm {}: {cause}", arguments[0]));
    let output = Command::new(if cfg!(windows) { "npm.cmd" } else { "npm" })
        .args(arguments)
        .current_dir(folder)
        .output()
        .map_err(|error| failed(error.to_string()))?;
    let complaint = || failed(String::from_utf8_lossy(&output.stderr).into());
    output.status.success().then_some(()).ok_or_else(complaint)
}

fn copy(from: &Path, to: &Path) -> io::Result<()> {
    if from.is_file() {
        // `fs::copy` would keep a read-only source's permissions, and fail the next time.
        return fs::write(to, fs::read(from)?);
    }
    fs::create_dir_all(to)?;
    fs::read_dir(from)?.try_for_each(|entry| {
        let name = entry?.file_name();
        copy(&from.join(&name), &to.join(name))
    })
}
