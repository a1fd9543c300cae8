//! Every way that reports arrive. Each only translates; [`contract`] checks them all alike.

pub mod contract;
pub mod json;
pub(crate) mod log_file;
pub(crate) mod mqtt;
pub(crate) mod outside_broker;
pub(crate) mod polling;
pub(crate) mod sensors;
pub mod timestamps;
pub mod traccar;

pub use sensors::Mapping;

pub use crate::golemio::offline::prague_reports;
pub use crate::golemio::side_files::SideFiles;
