//! The admin token. Only its hash is kept, in memory and on disk.

use std::io::ErrorKind;
use std::path::Path;

use anyhow::Context;
use sha2::{Digest, Sha256};

const HASH_FILE: &str = "admin-token.sha256";

#[derive(Clone, Copy)]
pub struct AdminToken {
    hash: [u8; 32],
}

impl AdminToken {
    pub fn new(token: &str) -> Self {
        Self { hash: Sha256::digest(token).into() }
    }

    pub fn generate() -> anyhow::Result<String> {
        let mut random = [0; 20];
        getrandom::fill(&mut random).context("the system has no randomness for a token")?;
        Ok(hex::encode(random))
    }

    /// The token that an earlier start made, if there was one.
    pub fn load(data: &Path) -> anyhow::Result<Option<Self>> {
        let path = data.join(HASH_FILE);
        let place = || format!("cannot read {} (delete it to get a new token)", path.display());
        let text = match std::fs::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            text => text.with_context(place)?,
        };
        Ok(Some(Self { hash: hex::FromHex::from_hex(text.trim()).with_context(place)? }))
    }

    pub fn save(self, data: &Path) -> anyhow::Result<()> {
        let saved = std::fs::create_dir_all(data)
            .and_then(|()| std::fs::write(data.join(HASH_FILE), hex::encode(self.hash)));
        saved.with_context(|| format!("cannot write to the data folder {}", data.display()))
    }

    /// Hashes are compared, so the time taken says nothing of the token.
    pub fn accepts(&self, token: &[u8]) -> bool {
        Sha256::digest(token) == self.hash
    }
}
