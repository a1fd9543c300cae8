//! Reads the kinds of value that clap does not know.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;

use ipnet::IpNet;
use timepoint_timetable::table::Encoding;

pub fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let found = std::net::ToSocketAddrs::to_socket_addrs(text).ok();
    let address = found.and_then(|addresses| addresses.min_by_key(SocketAddr::is_ipv6));
    address.ok_or("expected an address and a port, such as 127.0.0.1:8000")
}

pub fn network(text: &str) -> Result<IpNet, &'static str> {
    let one = || text.trim().parse::<IpAddr>().map(IpNet::from);
    text.trim()
        .parse()
        .or_else(|_| one())
        .map_err(|_| "expected an address, or a network such as 10.0.0.0/8")
}

pub fn folder(path: &str) -> Result<PathBuf, &'static str> {
    Some(PathBuf::from(path)).filter(|path| path.is_dir()).ok_or("there is no such folder")
}

pub fn encoding(name: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label(name.as_bytes()).ok_or("expected an encoding such as windows-1252")
}
