//! Signing in with a password: Argon2, and a limit on guesses.

use std::net::IpAddr;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use foldhash::HashMap;
use jiff::Timestamp;
use serde_json::json;
use tokio::sync::Semaphore;

use super::{Role, tokens};
use crate::fields::{self, Document, flag, text};
use crate::registry::kinds::{OPERATOR, TOKEN};
use crate::registry::{Edit, EditError, Registrar};

/// A hash takes 19 MiB and a core for a while, so few are made at once.
const HASHERS: usize = 1;
/// An operator's older sign-ins end, so that they do not pile up.
const SIGN_INS_KEPT: usize = 10;
const WINDOW: Duration = Duration::from_mins(5);
/// Wrong guesses in one window: for a name from an address, for a name, and from an address. The
/// last two are loose, so that a stranger cannot easily lock a driver or a depot out.
const GUESSES: [u32; 3] = [5, 50, 200];

#[derive(Debug, thiserror::Error)]
pub enum LoginError {
    #[error("the name or the password is wrong")]
    Wrong,
    #[error("the operator has no role")]
    NoRole,
    #[error("there were too many wrong guesses")]
    Throttled { retry_secs: u64 },
    #[error(transparent)]
    Edit(#[from] EditError),
    #[error(transparent)]
    Failed(#[from] anyhow::Error),
}

pub struct SignedIn {
    pub token: String,
    pub operator_id: Arc<str>,
    pub operator: Document,
}

/// A name, an address, or both.
type Source = (Option<String>, Option<IpAddr>);

pub struct Logins {
    registrar: Arc<Registrar>,
    hashers: Arc<Semaphore>,
    /// The guesses of each, and when its window ends.
    guesses: Mutex<HashMap<Source, (u32, Instant)>>,
}

impl Logins {
    pub fn new(registrar: Arc<Registrar>) -> Self {
        Self { registrar, hashers: Arc::new(Semaphore::new(HASHERS)), guesses: Mutex::default() }
    }

    pub async fn hash(&self, password: String) -> anyhow::Result<String> {
        let hash =
            self.in_turn(move || Argon2::default().hash_password(password.as_bytes())).await?;
        Ok(hash.map_err(anyhow::Error::msg)?.to_string())
    }

    pub async fn sign_in(
        &self,
        username: &str,
        password: &str,
        from: IpAddr,
        now: Timestamp,
    ) -> Result<SignedIn, LoginError> {
        let name = Some(username.to_owned());
        let sources = [(name.clone(), Some(from)), (name, None), (None, Some(from))];
        // Counted before the answer is known, so that guesses sent together are limited too.
        self.count_guess(&sources)?;
        let registry = self.registrar.current();
        let found = registry
            .all(&OPERATOR)
            .find(|(_, operator)| text(operator, "username") == Some(username));
        let hash = found.and_then(|(_, operator)| text(operator, "password")).map(String::from);
        let password = password.to_owned();
        let is_right = self.in_turn(move || verify(&password, hash.as_deref())).await?;
        let (operator_id, operator) = found.filter(|_| is_right).ok_or(LoginError::Wrong)?;
        self.forgive(&sources);

        let role = role(operator).ok_or(LoginError::NoRole)?;
        let token = tokens::secret()?;
        let issue = |edit: &mut Edit| {
            // The operator may have been changed while the password was being checked.
            let is_unchanged = edit.registry.get(&OPERATOR, operator_id) == Some(operator);
            is_unchanged.then(|| add_sign_in(edit, operator_id, role, &token)).transpose()
        };
        self.registrar.edit(now, issue).await?.ok_or(LoginError::Wrong)?;
        Ok(SignedIn { token, operator_id: operator_id.clone(), operator: operator.clone() })
    }

    async fn in_turn<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> anyhow::Result<T> {
        let turn = self.hashers.clone().acquire_owned().await?;
        Ok(tokio::task::spawn_blocking(move || (work(), turn).0).await?)
    }

    fn count_guess(&self, sources: &[Source; 3]) -> Result<(), LoginError> {
        let (mut guesses, now) =
            (self.guesses.lock().unwrap_or_else(PoisonError::into_inner), Instant::now());
        guesses.retain(|_, &mut (count, until)| count > 0 && now < until);
        for (source, limit) in sources.iter().zip(GUESSES) {
            if let Some(&(_, until)) = guesses.get(source).filter(|(count, _)| *count >= limit) {
                return Err(LoginError::Throttled { retry_secs: (until - now).as_secs() + 1 });
            }
        }
        for source in sources {
            guesses.entry(source.clone()).or_insert((0, now + WINDOW)).0 += 1;
        }
        Ok(())
    }

    fn forgive(&self, sources: &[Source; 3]) {
        let mut guesses = self.guesses.lock().unwrap_or_else(PoisonError::into_inner);
        for source in sources {
            guesses.entry(source.clone()).and_modify(|(count, _)| *count = count.saturating_sub(1));
        }
    }
}

/// An unknown name takes as long as a wrong password, so the time does not tell who works here.
fn verify(password: &str, hash: Option<&str>) -> bool {
    let Some(hash) = hash.and_then(|hash| PasswordHash::new(hash).ok()) else {
        drop(std::hint::black_box(Argon2::default().hash_password(password.as_bytes())));
        return false;
    };
    Argon2::default().verify_password(password.as_bytes(), &hash).is_ok()
}

fn role(operator: &Document) -> Option<Role> {
    let roles = [
        ("is_administrator", Role::Admin),
        ("is_dispatcher", Role::Dispatcher),
        ("is_driver", Role::Driver),
    ];
    roles.into_iter().find(|(field, _)| flag(operator, field)).map(|(_, role)| role)
}

pub fn add_sign_in(
    edit: &mut Edit,
    operator_id: &str,
    role: Role,
    secret: &str,
) -> Result<(), EditError> {
    let own = edit.registry.all(&TOKEN).filter(|(_, token)| {
        flag(token, "is_login") && text(token, "operator") == Some(operator_id)
    });
    // Ids sort by time.
    let own: Vec<_> = own.map(|(id, _)| id.clone()).collect();
    for id in own.iter().rev().skip(SIGN_INS_KEPT - 1) {
        edit.delete(&TOKEN, id)?;
    }
    let token =
        json!({"role": role.name(), "operator": operator_id, "name": "sign-in", "is_login": true});
    tokens::issue(edit, fields::document(token), secret).map(drop)
}
