//! Who may do what. A role comes from a token, never from what its bearer says.

mod login;
mod rate_limit;
mod role;
pub mod tokens;

use std::sync::Arc;

use arc_swap::ArcSwapOption;
use ipnet::IpNet;
pub use login::{LoginError, Logins, add_sign_in};
pub use rate_limit::Caller;
use rate_limit::RateLimit;
pub use role::{Role, Roles};
use serde::{Deserialize, Serialize};
use timepoint_engine::{Fault, Hints, Refusal, Snapshot};
use timepoint_timetable::UnixTime;

use crate::cli::ServerOptions;
use crate::fields::text;
use crate::inputs::contract::{Checked, Refused};
use crate::registry::Registrar;
use crate::registry::kinds::TOKEN;

pub const FORBIDDEN: Refusal = Refusal { field: "vehicle_id", fault: Fault::Forbidden };

/// What one token allows.
#[derive(Clone, Debug)]
pub struct Grant {
    pub role: Role,
    /// A device's vehicle, or a driver's operator id.
    pub subject: Option<Arc<str>>,
    /// Absent where the settings grant it, and not the registry.
    pub token_id: Option<Arc<str>>,
}

impl Grant {
    pub const ADMIN: Self = Self { role: Role::Admin, subject: None, token_id: None };

    /// A phone may also hand in what it measured on a run that timed out while it could not send.
    pub fn may_report_for(
        &self,
        vehicle_id: &str,
        measured: Option<UnixTime>,
        snapshot: &Snapshot,
    ) -> bool {
        let lapsed = || {
            snapshot
                .lapsed_driver_of(vehicle_id)
                .filter(|&(_, ended)| measured.is_some_and(|time| time < ended))
        };
        let driver = || snapshot.driver_of(vehicle_id).or_else(|| Some(lapsed()?.0));
        match self.role {
            Role::Admin | Role::Fleet => true,
            Role::Device => self.subject.as_deref() == Some(vehicle_id),
            Role::App | Role::Driver => {
                driver().is_some_and(|driver| self.may_act_for(Some(driver)))
            }
            Role::Dispatcher | Role::Reader | Role::Rider => false,
        }
    }

    /// A driver deals only with their own runs.
    pub fn may_act_for(&self, operator_id: Option<&str>) -> bool {
        self.role != Role::Driver || operator_id.is_some() && operator_id == self.subject.as_deref()
    }

    /// Refuses a report for somebody else's vehicle.
    pub fn screen(&self, checked: Checked, snapshot: &Snapshot) -> Checked {
        let mut report = checked?;
        if !self.may_report_for(&report.vehicle_id, report.timestamp, snapshot) {
            return Err(Refused { refusal: FORBIDDEN, vehicle_id: Some(report.vehicle_id) });
        }
        // The run may end before the engine gets to this report, and a phone must not start another.
        if matches!(self.role, Role::App | Role::Driver) {
            report.hints = Hints::default();
        }
        Ok(report)
    }
}

/// Whether riders need a token. A leader tells its replicas.
#[derive(Clone, Default, Serialize, Deserialize)]
pub enum RiderPolicy {
    #[default]
    Open,
    NeedToken {
        admin_sha256: Option<String>,
    },
}

impl RiderPolicy {
    pub fn needs_token(&self) -> bool {
        matches!(self, Self::NeedToken { .. })
    }
}

pub struct Access {
    registrar: Arc<Registrar>,
    /// Of `--admin-token`.
    admin_sha256: Option<String>,
    /// `--no-auth`: a caller on this machine who shows no token is an admin.
    pub trusts_local: bool,
    riders_need_token: bool,
    /// In a replica, its leader's.
    followed: ArcSwapOption<RiderPolicy>,
    pub rider_limit: Option<RateLimit>,
    pub proxies: Vec<IpNet>,
}

impl Access {
    pub fn new(registrar: Arc<Registrar>, options: &ServerOptions) -> Self {
        Self {
            registrar,
            admin_sha256: options
                .admin_token
                .as_ref()
                .map(|token| tokens::sha256(token.as_bytes())),
            trusts_local: options.no_auth,
            riders_need_token: options.riders_need_token,
            followed: ArcSwapOption::empty(),
            rider_limit: options.rate_limit.map(RateLimit::per_minute),
            proxies: options.proxies.clone(),
        }
    }

    pub fn riders_need_token(&self) -> bool {
        self.riders_need_token
            || self.followed.load().as_deref().is_some_and(RiderPolicy::needs_token)
    }

    pub fn rider_policy(&self) -> RiderPolicy {
        let admin_sha256 = self.admin_sha256.clone();
        if self.riders_need_token {
            RiderPolicy::NeedToken { admin_sha256 }
        } else {
            RiderPolicy::Open
        }
    }

    pub fn follow(&self, leaders: RiderPolicy) {
        self.followed.store(Some(Arc::new(leaders)));
    }

    pub fn tidy(&self) {
        self.rider_limit.iter().for_each(RateLimit::forget_idle);
    }

    /// Hashes are compared, so the time taken says nothing of the token.
    pub async fn grant(&self, token: &[u8]) -> Option<Grant> {
        let sha256 = tokens::sha256(token);
        let leaders = match self.followed.load().as_deref() {
            Some(RiderPolicy::NeedToken { admin_sha256 }) => admin_sha256.clone(),
            _ => None,
        };
        if [&self.admin_sha256, &leaders].into_iter().flatten().any(|admin| *admin == sha256) {
            return Some(Grant::ADMIN);
        }
        if let Some(grant) = self.stored_grant(&sha256) {
            return Some(grant);
        }
        // The command line may have made it a moment ago.
        self.registrar.refresh().await.ok()?;
        self.stored_grant(&sha256)
    }

    fn stored_grant(&self, sha256: &str) -> Option<Grant> {
        let registry = self.registrar.current();
        let (id, token) = registry.token(sha256)?;
        Some(Grant {
            role: Role::named(text(token, "role")?)?,
            subject: text(token, "vehicle").or(text(token, "operator")).map(Arc::from),
            token_id: Some(id.clone()),
        })
    }

    pub fn holds(&self, grant: &Grant) -> bool {
        grant.token_id.as_ref().is_none_or(|id| self.registrar.current().get(&TOKEN, id).is_some())
    }
}
