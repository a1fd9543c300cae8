//! What one MQTT client may do, and what becomes of its reports.

use std::time::{Duration, Instant};

use mqtt5_protocol::QoS;
use mqtt5_protocol::packet::publish::PublishPacket;
use timepoint_engine::Snapshot;
use timepoint_timetable::UnixTime;

use crate::access::{FORBIDDEN, Grant, Role, Roles};
use crate::inputs::contract::{Checked, Refused};
use crate::inputs::json;
use crate::server::{Hub, Input, NotStored, Pace};

/// A position and an occupancy come together. A third message this soon is a backlog or a gateway.
const BURST: (usize, Duration) = (3, Duration::from_secs(1));

pub struct Gate {
    pub grant: Grant,
    /// Those that have come together, and are yet to be handed over.
    reports: Vec<Checked>,
    is_answer_awaited: bool,
    /// How many messages have each followed the last closely, and when the latest came.
    burst: (usize, Instant),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Relayed,
    /// A bad report. Sending it again would not help, so it is acknowledged.
    Dropped,
    Forbidden,
}

impl Gate {
    /// The password is the token.
    pub async fn open(password: Option<&[u8]>, is_local: bool, hub: &Hub) -> Option<Self> {
        let grant = match password.filter(|password| !password.is_empty()) {
            Some(token) => hub.front.access.grant(token).await,
            None => (hub.front.access.trusts_local && is_local).then_some(Grant::ADMIN),
        };
        if grant.is_none() {
            hub.front.metrics.count_unauthorized(Input::Mqtt);
        }
        Some(Self {
            grant: grant?,
            reports: Vec::new(),
            is_answer_awaited: false,
            burst: (0, Instant::now()),
        })
    }

    /// Staff may hear everything, and a device what is under its own vehicle.
    pub fn may_subscribe(&self, filter: &str) -> bool {
        let (Grant { role, subject, .. }, named) = (&self.grant, vehicle_named(filter));
        Roles::STAFF.has(*role)
            || *role == Role::Device && named.is_some() && named == subject.as_deref()
    }

    /// A refusal is counted and logged like any other.
    pub fn may_publish(&mut self, topic: &str, snapshot: &Snapshot) -> bool {
        let vehicle_id = vehicle_named(topic);
        // A topic has no time, so the earliest stands in. A report is judged again by its own.
        let is_own = |id| self.grant.may_report_for(id, Some(UnixTime::default()), snapshot);
        let is_allowed = vehicle_id.map_or(self.grant.role == Role::Admin, is_own);
        if !is_allowed {
            let vehicle_id = vehicle_id.map(|id| format!("{id:.255}").into());
            self.reports.push(Err(Refused { refusal: FORBIDDEN, vehicle_id }));
        }
        is_allowed
    }

    pub fn take(&mut self, message: &PublishPacket, snapshot: &Snapshot) -> Verdict {
        if !self.may_publish(&message.topic_name, snapshot) {
            return Verdict::Forbidden;
        }
        let Some(checked) = json::message(&message.topic_name, &message.payload) else {
            return Verdict::Relayed;
        };
        let checked = self.grant.screen(checked, snapshot);
        let verdict = if checked.is_ok() { Verdict::Relayed } else { Verdict::Dropped };
        // A report is large, and most come alone.
        self.reports.reserve_exact(usize::from(self.reports.is_empty()));
        self.reports.push(checked);
        self.is_answer_awaited |= message.qos != QoS::AtMostOnce;
        verdict
    }

    /// Gives the engine what has been taken. If any is to be acknowledged, it is stored when this returns.
    pub async fn hand_over(&mut self, hub: &Hub) -> Result<(), NotStored> {
        let reports = std::mem::take(&mut self.reports);
        if std::mem::take(&mut self.is_answer_awaited) {
            let pace = self.pace(reports.len());
            hub.submit(Input::Mqtt, reports, pace).await?;
        } else if !reports.is_empty() {
            hub.send(Input::Mqtt, reports).await;
        }
        Ok(())
    }

    fn pace(&mut self, messages: usize) -> Pace {
        let (count, latest) = self.burst;
        let earlier = if latest.elapsed() < BURST.1 { count } else { 0 };
        self.burst = (earlier.saturating_add(messages), Instant::now());
        if self.burst.0 >= BURST.0 { Pace::Hurried } else { Pace::Patient }
    }
}

/// The one vehicle that a topic or a filter is under.
pub fn vehicle_named(topic: &str) -> Option<&str> {
    json::topic_parts(topic).map(|(id, _)| id).filter(|id| !id.contains(['+', '#']))
}
