//! Other processes, and their use of CPU time and memory.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::signal::{Signal, kill};
use nix::sys::time::TimeValLike;
use nix::time::ClockId;
use nix::unistd::Pid;

/// It is ended when this is dropped.
pub struct Process(pub Child);

/// What a command took from start to end.
pub struct Usage {
    pub cpu_secs: f64,
    pub peak_mb: f64,
}

impl Process {
    pub fn spawn(command: &mut Command) -> anyhow::Result<Self> {
        let needed = format!("this part needs {}", command.get_program().display());
        Ok(Self(command.spawn().context(needed)?))
    }

    /// Starts a server on a free port, and returns once that is open.
    pub fn listening(
        command: impl FnOnce(u16) -> std::io::Result<Command>,
    ) -> anyhow::Result<(Self, u16)> {
        let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        let mut process = Self::spawn(command(port)?.stdout(Stdio::null()))?;
        while TcpStream::connect(("127.0.0.1", port)).is_err() {
            ensure!(process.0.try_wait()?.is_none(), "a peer did not start");
            std::thread::sleep(Duration::from_millis(10));
        }
        Ok((process, port))
    }

    pub fn run(command: &mut Command) -> anyhow::Result<Usage> {
        let ended_secs = || {
            let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
            anyhow::Ok((usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6)
        };
        let (before, mut peak_mb) = (ended_secs()?, 0.0_f64);
        let mut process = Self::spawn(command.stdout(Stdio::null()).stderr(Stdio::null()))?;
        while process.0.try_wait()?.is_none() {
            // The kernel's own count of an ended child's peak starts from its parent's.
            peak_mb = peak_mb.max(process.peak_mb());
            std::thread::sleep(Duration::from_millis(2));
        }
        ensure!(process.0.wait()?.success(), "{command:?} failed");
        Ok(Usage { cpu_secs: ended_secs()? - before, peak_mb })
    }

    /// Asks it to stop, and waits.
    pub fn stop(mut self) -> anyhow::Result<()> {
        kill(Pid::from_raw(self.0.id() as i32), Signal::SIGTERM)?;
        self.0.wait()?;
        Ok(())
    }

    pub fn meter(&self) -> Meter {
        Meter::of(vec![self.0.id()])
    }

    pub fn memory_mb(&self) -> f64 {
        self.status_mb("VmRSS:")
    }

    pub fn peak_mb(&self) -> f64 {
        self.status_mb("VmHWM:")
    }

    pub fn forget_peak(&self) -> std::io::Result<()> {
        std::fs::write(format!("/proc/{}/clear_refs", self.0.id()), "5")
    }

    fn status_mb(&self, name: &str) -> f64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.0.id()));
        let kibibytes = || status.ok()?.split(name).nth(1)?.split_whitespace().next()?.parse().ok();
        kibibytes().unwrap_or(f64::NAN) * 1024.0 / 1e6
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        drop(self.0.kill());
        drop(self.0.wait());
    }
}

/// The CPU time of some processes since a moment. One that has ended meanwhile is left out.
pub struct Meter {
    /// Each id, with the seconds that it had used before.
    processes: Vec<(u32, f64)>,
    since: Instant,
}

impl Meter {
    pub fn of(ids: Vec<u32>) -> Self {
        let processes = ids.into_iter().filter_map(|id| Some((id, used_secs(id)?))).collect();
        Self { processes, since: Instant::now() }
    }

    pub fn before_secs(&self) -> f64 {
        self.processes.iter().map(|(_, secs)| secs).sum()
    }

    fn cpu_secs(&self) -> f64 {
        self.processes.iter().filter_map(|&(id, before)| Some(used_secs(id)? - before)).sum()
    }

    /// Of one core.
    pub fn share(&self) -> f64 {
        self.cpu_secs() / self.since.elapsed().as_secs_f64()
    }

    /// For each of so many operations, less the share of a core that went on other work.
    pub fn micros_each(&self, count: usize, other_share: f64) -> f64 {
        (self.cpu_secs() - other_share * self.since.elapsed().as_secs_f64()) * 1e6 / count as f64
    }
}

fn used_secs(id: u32) -> Option<f64> {
    let clock = ClockId::pid_cpu_clock_id(Pid::from_raw(id as i32)).ok()?;
    Some(Duration::from(clock.now().ok()?).as_secs_f64())
}
