//! The server's certificate, which is read again when it is renewed.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use arc_swap::ArcSwap;
use rustls::ServerConfig;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::TlsAcceptor;

use crate::files::glance;
use crate::outage::Outage;

const LOOK_EVERY: Duration = Duration::from_secs(5);

pub struct Tls {
    /// The certificate's, then the key's.
    paths: [PathBuf; 2],
    config: ArcSwap<ServerConfig>,
}

impl Tls {
    pub fn open(certificate: PathBuf, key: PathBuf) -> anyhow::Result<Arc<Self>> {
        let paths = [certificate, key];
        Ok(Arc::new(Self {
            config: ArcSwap::from_pointee(read(&paths).context("cannot use TLS")?),
            paths,
        }))
    }

    pub fn acceptor(&self) -> TlsAcceptor {
        self.config.load_full().into()
    }

    /// A pair that does not load, such as one half renewed, leaves the old one in use.
    pub async fn watch(self: Arc<Self>) -> anyhow::Result<()> {
        let stamp = || self.paths.each_ref().map(|path| glance(path));
        let (mut known, mut outage) = (stamp(), Outage::default());
        loop {
            tokio::time::sleep(LOOK_EVERY).await;
            if std::mem::replace(&mut known, stamp()) != known
                && let Some(config) = outage.note("renew the certificate", read(&self.paths))
            {
                self.config.store(Arc::new(config));
            }
        }
    }
}

fn read([certificate, key]: &[PathBuf; 2]) -> anyhow::Result<ServerConfig> {
    let chain =
        CertificateDer::pem_file_iter(certificate).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let chain = chain
        .with_context(|| format!("cannot read a certificate from {}", certificate.display()))?;
    let secret = PrivateKeyDer::from_pem_file(key)
        .with_context(|| format!("cannot read a key from {}", key.display()))?;
    let provider = CryptoProvider::get_default().context("no cryptography is installed")?;
    let config = ServerConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()?;
    let config = config.with_no_client_auth().with_single_cert(chain, secret);
    config.with_context(|| {
        format!("{} and {} are not a certificate and its key", certificate.display(), key.display())
    })
}
