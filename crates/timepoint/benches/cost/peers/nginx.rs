//! nginx, sending replies from files that it holds open, and keeping no log.

use std::process::Command;

use bytes::Bytes;

use crate::rig::{Process, hammer};

/// The CPU time for one of these replies: the less of what it takes with `sendfile` and without.
pub fn nginx_micros(replies: &[Bytes]) -> anyhow::Result<f64> {
    let folder = tempfile::tempdir()?;
    let root = folder.path();
    for (number, reply) in replies.iter().enumerate() {
        std::fs::write(root.join(number.to_string()), reply)?;
    }
    let (nginx, port) = Process::listening(|port| {
        let settings = format!(
            "daemon off; master_process off; pid pid; events {{}}
            http {{
                access_log off; open_file_cache max=1000; keepalive_requests 1000000000;
                client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
                uwsgi_temp_path .; scgi_temp_path .;
                server {{
                    listen 127.0.0.1:{port};
                    location /sent/ {{ alias ./; sendfile on; tcp_nopush on; }}
                    location /copied/ {{ alias ./; output_buffers 1 1m; }}
                }}
            }}"
        );
        std::fs::write(root.join("nginx.conf"), settings)?;
        let mut command = Command::new("nginx");
        command.arg("-p").arg(root).args(["-e", "stderr", "-c", "nginx.conf"]);
        Ok(command)
    })?;
    let cost = |way: &str| {
        let paths: Vec<_> = (0..replies.len()).map(|number| format!("/{way}/{number}")).collect();
        let meter = nginx.meter();
        let count = hammer(&format!("http://127.0.0.1:{port}"), &paths, "identity", 1)?;
        anyhow::Ok(meter.micros_each(count, 0.0))
    };
    Ok(cost("sent")?.min(cost("copied")?))
}
