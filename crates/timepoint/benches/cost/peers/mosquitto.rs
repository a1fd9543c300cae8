//! Mosquitto, relaying each message to one subscriber.

use std::process::{Command, Stdio};
use std::time::Duration;

use tempfile::NamedTempFile;

use crate::rig::{Devices, Process};

pub struct Mosquitto {
    pub process: Process,
    port: u16,
    _subscriber: Process,
}

impl Mosquitto {
    pub fn start() -> anyhow::Result<Self> {
        let file = NamedTempFile::new()?;
        let (process, port) = Process::listening(|port| {
            let settings = "allow_anonymous true\nlog_dest none\nmax_queued_messages 0";
            std::fs::write(&file, format!("listener {port} 127.0.0.1\n{settings}\n"))?;
            let mut command = Command::new("mosquitto");
            command.arg("-c").arg(file.path());
            Ok(command)
        })?;
        let mut command = Command::new("mosquitto_sub");
        command.args(["-h", "127.0.0.1", "-p", &port.to_string(), "-q", "1", "-t", "transit/#"]);
        Ok(Self { process, port, _subscriber: Process::spawn(command.stdout(Stdio::null()))? })
    }

    pub fn devices(&self, vehicles: usize) -> anyhow::Result<Devices> {
        Devices::connect(self.port, vehicles)
    }

    /// Returns once it has nothing left to relay.
    pub fn settle(&self) {
        loop {
            let meter = self.process.meter();
            std::thread::sleep(Duration::from_millis(200));
            if meter.share() < 0.02 {
                return;
            }
        }
    }
}
