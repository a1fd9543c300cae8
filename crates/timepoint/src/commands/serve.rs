//! `timepoint serve`.

use std::time::Duration;

use super::banner;
use crate::cli::ServeOptions;
use crate::inputs::polling;
use crate::server::{AdminToken, Clock, Server};

pub async fn run(options: ServeOptions) -> anyhow::Result<()> {
    let known = match &options.server.admin_token {
        Some(token) => Some(AdminToken::new(token)),
        None => AdminToken::load(&options.data)?,
    };
    let (token, new_token) = if let Some(token) = known {
        (token, None)
    } else {
        let text = AdminToken::generate()?;
        (AdminToken::new(&text), Some(text))
    };
    let (mut server, inbox) = Server::listen(&options.server, token).await?;
    let (feed, loaded) = options.gtfs.load(options.text).await?;
    let clock =
        options.server.now.map_or(Ok(Clock::default()), |now| now.clock(&loaded.timetable.zone))?;
    // Saved only now, so that a start that fails does not keep a token that it never showed.
    if new_token.is_some() {
        token.save(&options.data)?;
    }
    let live = server.start(inbox, feed, loaded, clock)?;
    if let Some(url) = options.positions {
        server.spawn(polling::poll(
            url,
            Duration::from_secs(options.poll_every),
            server.hub.clone(),
        ));
    }
    banner::print(&server, &live, new_token.as_deref())?;
    server.run().await
}
