//! Clients' sessions and subscriptions.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};
use mqtt5_protocol::packet::publish::PublishPacket;
use mqtt5_protocol::packet::subscribe::{RetainHandling, SubscriptionOptions};
use mqtt5_protocol::{QoS, topic_matches_filter};
use timepoint_engine::VEHICLES_LIMIT;
use tokio::sync::Notify;

use super::gate::vehicle_named;
use super::mailbox::{Letter, Mailbox};
use super::message::Message;
use super::retained::Retained;
use super::{FLEET_BYTES, VEHICLE_BYTES};
use crate::access::{Grant, Role, Roles};

/// What one token may have the broker hold.
struct Allowance {
    /// Past this many, a session ends with its connection.
    sessions: usize,
    /// These two are for each session.
    subscriptions: usize,
    mail_bytes: usize,
}

impl Allowance {
    fn of(grant: &Grant) -> Self {
        const FEW: usize = 16;
        let own = Self { sessions: FEW, subscriptions: FEW, mail_bytes: VEHICLE_BYTES };
        match grant.role {
            role if Roles::STAFF.has(role) => {
                Self { sessions: VEHICLES_LIMIT, subscriptions: 1000, mail_bytes: FLEET_BYTES }
            }
            Role::Fleet | Role::App => Self { sessions: VEHICLES_LIMIT, ..own },
            _ => own,
        }
    }
}

#[derive(Default)]
pub struct Relay {
    sessions: HashMap<Arc<str>, Session>,
    /// Client ids, by the one vehicle that a filter of theirs is under, or else by "".
    listeners: HashMap<Box<str>, HashSet<Arc<str>>>,
    session_counts: HashMap<Option<Arc<str>>, usize>,
    retained: Retained,
}

pub struct Session {
    grant: Grant,
    /// Its latest connection's.
    seat: Arc<Seat>,
    /// Absent while it is connected.
    expires: Option<Instant>,
    subscriptions: Vec<(String, SubscriptionOptions)>,
    pub mailbox: Mailbox,
    /// The ids of QoS 2 messages that are stored, and that the client may yet send again.
    pub unreleased: Vec<u16>,
}

/// One connection's hold on its session.
pub struct Seat {
    pub client_id: Arc<str>,
    /// Rung when there is mail, or the session has been taken away.
    pub bell: Notify,
    is_resumed: AtomicBool,
}

impl Seat {
    /// Whether a later connection has carried on its session.
    pub fn is_resumed(&self) -> bool {
        self.is_resumed.load(Ordering::Relaxed)
    }
}

impl Relay {
    /// Also says whether a session was resumed. A connection evicts another with the same id, but
    /// one token cannot do that to another's.
    pub fn join(
        &mut self,
        client_id: &str,
        grant: &Grant,
        is_clean: bool,
    ) -> Option<(Arc<Seat>, bool)> {
        let (bell, is_resumed) = Default::default();
        let seat = Arc::new(Seat { client_id: client_id.into(), bell, is_resumed });
        if let Some(session) = self.sessions.get_mut(client_id) {
            let is_own = session.grant.token_id == grant.token_id;
            if !is_own && session.expires.is_none() {
                return None;
            }
            if is_own && !is_clean && session.expires.is_none_or(|time| Instant::now() < time) {
                let former = std::mem::replace(&mut session.seat, seat.clone());
                former.is_resumed.store(true, Ordering::Relaxed);
                former.bell.notify_one();
                session.expires = None;
                session.mailbox.rewind();
                return Some((seat, true));
            }
            self.end(client_id);
        }
        let session = Session {
            grant: grant.clone(),
            seat: seat.clone(),
            expires: None,
            subscriptions: Vec::new(),
            mailbox: Mailbox::default(),
            unreleased: Vec::new(),
        };
        *self.session_counts.entry(grant.token_id.clone()).or_default() += 1;
        self.sessions.insert(seat.client_id.clone(), session);
        Some((seat, false))
    }

    /// `None` once another connection has it, or it has ended.
    pub fn session(&mut self, seat: &Seat) -> Option<&mut Session> {
        self.sessions.get_mut(&seat.client_id).filter(|it| std::ptr::eq(&raw const *it.seat, seat))
    }

    /// Says whether the session was still this connection's.
    pub fn leave(&mut self, seat: &Seat, kept_for: Duration) -> bool {
        let Some(session) = self.session(seat) else { return false };
        session.expires = Some(Instant::now() + kept_for);
        let grant = session.grant.clone();
        if kept_for.is_zero()
            || self.session_counts[&grant.token_id] > Allowance::of(&grant).sessions
        {
            self.end(&seat.client_id);
        }
        true
    }

    pub fn sweep(&mut self, now: Instant, holds: impl Fn(&Grant) -> bool) {
        let is_over =
            |it: &Session| it.expires.is_some_and(|time| time <= now) || !holds(&it.grant);
        let over = self.sessions.iter().filter(|(_, it)| is_over(it)).map(|(id, _)| id.clone());
        for client_id in over.collect::<Vec<_>>() {
            self.end(&client_id);
        }
        self.session_counts.retain(|_, count| *count > 0);
        self.retained.forget_expired();
    }

    fn end(&mut self, client_id: &str) {
        let Some(session) = self.sessions.remove(client_id) else { return };
        session.seat.bell.notify_one();
        self.session_counts.entry(session.grant.token_id).and_modify(|count| *count -= 1);
        for (filter, _) in &session.subscriptions {
            self.stop_listening(client_id, filter);
        }
    }

    fn stop_listening(&mut self, client_id: &str, filter: &str) {
        if let Some(listeners) = self.listeners.get_mut(scope(filter)) {
            listeners.remove(client_id);
            if listeners.is_empty() {
                self.listeners.remove(scope(filter));
            }
        }
    }

    /// Says whether there was room for it.
    pub fn subscribe(&mut self, seat: &Seat, filter: &str, options: SubscriptionOptions) -> bool {
        let is_new = !self.unsubscribe(seat, filter);
        let wants_retained = match options.retain_handling {
            RetainHandling::SendAtSubscribe => true,
            RetainHandling::SendAtSubscribeIfNew => is_new,
            RetainHandling::DoNotSend => false,
        };
        let retained = if wants_retained { self.retained.matching(filter) } else { Vec::new() };
        let has_room =
            |it: &&mut Session| it.subscriptions.len() < Allowance::of(&it.grant).subscriptions;
        let session = self.session(seat).filter(has_room);
        let Some(session) = session else { return false };
        session.subscriptions.push((filter.into(), options));
        for message in retained {
            session.post(message, options.qos, true);
        }
        self.listeners.entry(scope(filter).into()).or_default().insert(seat.client_id.clone());
        true
    }

    /// Says whether there was such a subscription.
    pub fn unsubscribe(&mut self, seat: &Seat, filter: &str) -> bool {
        let Some(Session { subscriptions, .. }) = self.session(seat) else { return false };
        let was_there = subscriptions.extract_if(.., |(own, _)| own == filter).count() > 0;
        if subscriptions.iter().all(|(own, _)| scope(own) != scope(filter)) {
            self.stop_listening(&seat.client_id, filter);
        }
        was_there
    }

    pub fn publish(&mut self, packet: PublishPacket, sender: &str) {
        if self.listeners.is_empty() && !packet.retain {
            return;
        }
        let Some(message) = Message::new(packet) else { return };
        let (packet, topic) = (&message.packet, &*message.packet.topic_name);
        if packet.retain {
            self.retained.keep(&message);
        }
        let [of_all, of_vehicle] = ["", scope(topic)].map(|scope| self.listeners.get(scope));
        let others = of_vehicle
            .into_iter()
            .flatten()
            .filter(|id| of_all.is_none_or(|all| !all.contains(*id)));
        for client_id in of_all.into_iter().flatten().chain(others) {
            let Some(session) = self.sessions.get_mut(client_id) else { continue };
            let matching = session.subscriptions.iter().filter(|(filter, options)| {
                !(options.no_local && **client_id == *sender) && topic_matches_filter(topic, filter)
            });
            if let Some(&(_, options)) = matching.max_by_key(|(_, options)| options.qos as u8) {
                session.post(
                    message.clone(),
                    options.qos,
                    packet.retain && options.retain_as_published,
                );
            }
        }
    }
}

impl Session {
    /// Only what is to be acknowledged is kept for a subscriber that is away.
    fn post(&mut self, message: Arc<Message>, qos: QoS, retain: bool) {
        let is_acknowledged = qos != QoS::AtMostOnce && message.packet.qos != QoS::AtMostOnce;
        if is_acknowledged || self.expires.is_none() {
            let limit_bytes = Allowance::of(&self.grant).mail_bytes;
            self.mailbox.put(Letter { message, is_acknowledged, retain }, limit_bytes);
            self.seat.bell.notify_one();
        }
    }
}

fn scope(topic: &str) -> &str {
    vehicle_named(topic).unwrap_or_default()
}
