//! Every way that reports arrive. Each only translates; [`contract`] checks them all alike.

pub mod contract;
pub mod json;
pub(crate) mod log_file;
pub(crate) mod mqtt;
pub(crate) mod outside_broker;
pub(crate) mod polling;
pub(crate) mod sensors;
pub(crate) mod timestamps;
pub(crate) mod traccar;
