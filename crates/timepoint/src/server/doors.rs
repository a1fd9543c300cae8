//! Where each protocol is served: in the clear and, given a certificate, over TLS.

use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::{bail, ensure};

use super::tls::Tls;
use super::{Listener, Stream, Tasks, housekeeping};
use crate::cli::ServerOptions;
use crate::http::App;

#[derive(Clone, Copy)]
pub struct Addresses {
    pub plain: SocketAddr,
    pub secure: Option<SocketAddr>,
}

pub struct Doors<'a> {
    options: &'a ServerOptions,
    tls: Option<Arc<Tls>>,
    tasks: &'a mut Tasks,
}

impl<'a> Doors<'a> {
    pub fn new(options: &'a ServerOptions, tasks: &'a mut Tasks) -> anyhow::Result<Self> {
        let tls = match (options.tls_cert.clone(), options.tls_key.clone()) {
            (Some(certificate), Some(key)) => Some(Tls::open(certificate, key)?),
            (None, None) => None,
            _ => bail!("TLS needs both --tls-cert and --tls-key"),
        };
        if let Some(tls) = &tls {
            tasks.spawn(tls.clone().watch());
        }
        Ok(Self { options, tls, tasks })
    }

    pub fn open_http(&mut self, app: &Arc<App>) -> anyhow::Result<Addresses> {
        self.tasks.spawn(app.status.clone().announce(app.front.clone()));
        self.tasks.spawn(housekeeping::tidy_callers(app.front.clone()));
        let (service, options) = (app.service(), self.options);
        self.open([(options.http, "http"), (options.https, "https")], move |stream, peer| {
            service.clone().serve(stream, peer)
        })
    }

    /// Each address comes with the option that gave it.
    pub fn open<F: Future<Output = ()> + Send + 'static>(
        &mut self,
        [plain, secure]: [(SocketAddr, &str); 2],
        serve: impl Fn(Stream, SocketAddr) -> F + Clone + Send + 'static,
    ) -> anyhow::Result<Addresses> {
        let mut listen = |(address, option): (SocketAddr, &str), tls| {
            ensure!(
                !self.options.no_auth || address.ip().is_loopback(),
                "--no-auth works only on loopback, and --{option} is {address}"
            );
            let listener = Listener::bind(address, option, tls)?;
            let address = listener.address;
            self.tasks.spawn(listener.run(serve.clone()));
            Ok(address)
        };
        let plain = listen(plain, None)?;
        let secure = self.tls.clone().map(|tls| listen(secure, Some(tls))).transpose()?;
        Ok(Addresses { plain, secure })
    }
}
