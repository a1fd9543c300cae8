//! What the server does about the operating system's signals.

pub use system::{outlive_full_files, stop};

#[cfg(unix)]
mod system {
    use std::io;

    use tokio::signal::unix::{SignalKind, signal};

    const FILE_TOO_LARGE: i32 = 25;

    /// Listens from now on, and ends at Ctrl-C or a request to terminate.
    pub fn stop() -> io::Result<impl Future<Output = ()>> {
        let (mut interrupt, mut terminate) =
            (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        Ok(async move {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
            }
        })
    }

    /// Makes a limit on file size an error in writing, like a full disk. By default it kills.
    pub fn outlive_full_files() -> io::Result<()> {
        signal(SignalKind::from_raw(FILE_TOO_LARGE)).map(drop)
    }
}

#[cfg(not(unix))]
mod system {
    use std::io;

    pub fn stop() -> io::Result<impl Future<Output = ()>> {
        Ok(async { drop(tokio::signal::ctrl_c().await) })
    }

    pub fn outlive_full_files() -> io::Result<()> {
        Ok(())
    }
}
