//! What one MQTT connection may do, and what becomes of its reports.

use std::future::{Future, ready};
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use mqtt5::QoS;
use mqtt5::broker::auth::{AuthProvider, AuthResult};
use mqtt5::broker::events::{BrokerEventHandler, ClientPublishEvent, PublishAction};
use mqtt5::packet::connect::ConnectPacket;
use mqtt5::protocol::v5::reason_codes::ReasonCode;
use timepoint_timetable::UnixTime;
use tokio::sync::SetOnce;

use super::Broker;
use super::line::Switch;
use crate::access::{FORBIDDEN, Grant, Role, Roles};
use crate::inputs::contract::Refused;
use crate::inputs::json;
use crate::server::{Input, Pace};

/// A position and an occupancy come together. A third message this soon is a backlog or a gateway.
const BURST: (u32, Duration) = (3, Duration::from_secs(1));

type Reply<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

pub struct Gate {
    broker: Arc<Broker>,
    switch: Switch,
    is_local: bool,
    client: SetOnce<Client>,
    /// How many messages have each followed the last closely, and when the latest came.
    burst: Mutex<(u32, Instant)>,
}

struct Client {
    id: String,
    grant: Grant,
    /// The library refuses a publish in version 5's form, at which a 3.1.1 client reconnects and
    /// sends it again for ever. So such a client's is acknowledged, and dropped in the hook.
    understands_refusal: bool,
    /// A will does not pass the hook.
    will_topic: Option<String>,
}

impl Gate {
    pub fn new(broker: Arc<Broker>, switch: Switch, is_local: bool) -> Self {
        Self {
            broker,
            switch,
            is_local,
            client: SetOnce::new(),
            burst: Mutex::new((0, Instant::now())),
        }
    }

    pub async fn revoked(&self) {
        self.broker.hub.front.access.revoked(&self.client.wait().await.grant).await;
    }

    pub fn leave(&self) {
        if let Some(client) = self.client.get() {
            self.broker.client_ids.release(&client.id);
        }
    }

    /// The password is the token.
    async fn admit(&self, connect: &ConnectPacket) -> Result<String, ReasonCode> {
        let hub = &self.broker.hub;
        let grant = match connect.password.as_deref().filter(|password| !password.is_empty()) {
            Some(token) => hub.front.access.grant(token).await,
            None => (hub.front.access.trusts_local && self.is_local).then_some(Grant::ADMIN),
        };
        let Some(grant) = grant else {
            hub.front.metrics.count_unauthorized(Input::Mqtt);
            return Err(ReasonCode::NotAuthorized);
        };
        let user = grant.token_id.as_deref().unwrap_or(grant.role.name()).to_owned();
        if !self.broker.client_ids.take(&connect.client_id, &user) {
            return Err(ReasonCode::ClientIdentifierNotValid);
        }
        self.broker.forget_others_session(&connect.client_id, &user).await;
        drop(self.client.set(Client {
            id: connect.client_id.clone(),
            grant,
            understands_refusal: connect.protocol_version >= 5,
            will_topic: connect.will.as_ref().map(|will| will.topic.clone()),
        }));
        Ok(user)
    }

    /// A refusal is counted and logged like any other.
    async fn may_publish(&self, grant: &Grant, topic: &str) -> bool {
        let (hub, vehicle_id) = (&self.broker.hub, json::topic_parts(topic).map(|(id, _)| id));
        let live = hub.front.live.wait().await;
        // A topic has no time, so the earliest stands in. A report is judged again by its own.
        let is_own = |id| grant.may_report_for(id, Some(UnixTime::default()), &live.snapshot());
        let is_allowed = vehicle_id.map_or(grant.role == Role::Admin, is_own);
        if !is_allowed {
            let vehicle_id = vehicle_id.map(|id| format!("{id:.255}").into());
            hub.send(Input::Mqtt, vec![Err(Refused { refusal: FORBIDDEN, vehicle_id })]).await;
        }
        is_allowed
    }

    async fn take(&self, event: &ClientPublishEvent) -> PublishAction {
        let hub = &self.broker.hub;
        let Some(client) = self.client.get().filter(|_| !self.switch.is_cut()) else {
            return PublishAction::Handled;
        };
        if !client.understands_refusal && !self.may_publish(&client.grant, &event.topic).await {
            return PublishAction::Handled;
        }
        let Some(checked) = json::message(&event.topic, &event.payload) else {
            return PublishAction::Continue;
        };
        let checked = client.grant.screen(checked, &hub.front.live.wait().await.snapshot());
        let is_good = checked.is_ok();
        if event.qos == QoS::AtMostOnce {
            hub.send(Input::Mqtt, vec![checked]).await;
        } else if hub.submit(Input::Mqtt, vec![checked], self.pace()).await.is_err() {
            self.switch.cut();
            return PublishAction::Handled;
        }
        if is_good { PublishAction::Continue } else { PublishAction::Handled }
    }

    fn pace(&self) -> Pace {
        let (count, latest) = &mut *self.burst.lock().unwrap_or_else(PoisonError::into_inner);
        *count = if latest.elapsed() < BURST.1 { count.saturating_add(1) } else { 1 };
        *latest = Instant::now();
        if *count >= BURST.0 { Pace::Hurried } else { Pace::Patient }
    }
}

impl AuthProvider for Gate {
    fn authenticate<'a>(
        &'a self,
        connect: &'a ConnectPacket,
        _: SocketAddr,
    ) -> Reply<'a, mqtt5::Result<AuthResult>> {
        Box::pin(async {
            Ok(self
                .admit(connect)
                .await
                .map_or_else(AuthResult::fail, AuthResult::success_with_user))
        })
    }

    fn authorize_publish<'a>(
        &'a self,
        _: &str,
        _: Option<&'a str>,
        topic: &'a str,
    ) -> Reply<'a, bool> {
        Box::pin(async move {
            let Some(client) = self.client.get().filter(|_| !self.switch.is_cut()) else {
                return false;
            };
            let is_left_to_hook =
                !client.understands_refusal && client.will_topic.as_deref() != Some(topic);
            is_left_to_hook || self.may_publish(&client.grant, topic).await
        })
    }

    /// Staff may hear everything, and a device what is under its own vehicle.
    fn authorize_subscribe<'a>(
        &'a self,
        _: &str,
        _: Option<&'a str>,
        filter: &'a str,
    ) -> Reply<'a, bool> {
        let is_allowed = self.client.get().is_some_and(|Client { grant, .. }| {
            let named =
                json::topic_parts(filter).map(|(id, _)| id).filter(|id| !id.contains(['+', '#']));
            Roles::STAFF.has(grant.role)
                || grant.role == Role::Device
                    && named.is_some()
                    && named == grant.subject.as_deref()
        });
        Box::pin(ready(is_allowed))
    }
}

/// Reports are taken in this hook, which holds back the PUBACK. An internal subscription would be
/// acknowledged first, and could then drop them.
impl BrokerEventHandler for Gate {
    fn on_client_publish(&self, event: ClientPublishEvent) -> Reply<'_, PublishAction> {
        Box::pin(async move { self.take(&event).await })
    }
}

/// Who has each client id in use, and how many times. In MQTT a connection evicts another with the
/// same id, and one token must not be able to do that to another's.
#[derive(Default)]
pub struct ClientIds(Mutex<HashMap<String, (String, usize)>>);

impl ClientIds {
    fn take(&self, id: &str, user: &str) -> bool {
        // The library makes a client with no id one of its own.
        if id.is_empty() {
            return true;
        }
        let mut ids = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let (holder, count) = ids.entry(id.into()).or_insert_with(|| (user.into(), 0));
        *count += usize::from(holder == user);
        holder == user
    }

    fn release(&self, id: &str) {
        let mut ids = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if ids.get_mut(id).is_some_and(|(_, count)| {
            *count -= 1;
            *count == 0
        }) {
            ids.remove(id);
        }
    }
}
