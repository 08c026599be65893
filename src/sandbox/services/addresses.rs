//! The names and ports under which commands find services.
//!
//! Each service has a loopback address of its own for its names, as a container has, so two can use the same port.

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::tools::provision::ServiceRequest;
use crate::sandbox::{bwrap, network};

const MAX_SERVICES: usize = 16;
const MAX_PORTS: usize = 16;
const OWN_NAMES: [&str; 2] = ["localhost", "sprag"];

/// Why this service cannot run beside the earlier ones, if it cannot.
pub fn conflict(request: &ServiceRequest, earlier: &[&ServiceRequest]) -> Option<String> {
    let is_name = |name: &str| {
        (1..=253).contains(&name.len()) && name.chars().all(|it| it.is_ascii_alphanumeric() || "._-".contains(it))
    };
    let is_free =
        |port: u16| port >= 1024 && port != network::PORT && !earlier.iter().any(|other| other.ports.contains(&port));
    if earlier.len() >= MAX_SERVICES || request.ports.len() > MAX_PORTS {
        Some(format!("a checkout may have {MAX_SERVICES} services with {MAX_PORTS} ports each. Ask for fewer"))
    } else if let Some(name) = request.hostnames.iter().find(|name| !is_name(name)) {
        Some(format!("{name:?} is not a host name. Use letters, digits, `.`, `_` and `-`"))
    } else {
        let port = request.ports.iter().find(|port| !is_free(**port))?;
        Some(format!("port {port} is taken or below 1024. Choose another"))
    }
}

fn own_address(number: usize) -> String {
    format!("127.0.1.{}", number + 1)
}

/// The text of `/etc/hosts`.
pub fn hosts_file(requests: &[&ServiceRequest]) -> String {
    let mut lines = vec![bwrap::HOSTS.to_owned()];
    for (number, request) in requests.iter().enumerate() {
        let names = request.hostnames.iter().filter(|name| !OWN_NAMES.contains(&name.as_str()));
        lines.extend(names.map(|name| format!("{} {name}\n", own_address(number))));
    }
    lines.concat()
}

/// Each address and port to listen on, with the number of the service that it leads to.
pub fn listeners(requests: &[&ServiceRequest]) -> Vec<(String, usize)> {
    let (mut listeners, mut on_localhost) = (Vec::new(), BTreeMap::new());
    for (number, request) in requests.iter().enumerate() {
        // An explicitly requested port takes precedence over another service's default port.
        on_localhost.extend(request.ports.iter().map(|port| (*port, number)));
        on_localhost.entry(request.kind.default_port()).or_insert(number);
        let ports: BTreeSet<u16> = request.ports.iter().copied().chain([request.kind.default_port()]).collect();
        listeners.extend(ports.iter().map(|port| (format!("{}:{port}", own_address(number)), number)));
    }
    for (port, number) in on_localhost {
        listeners.extend(["127.0.0.1", "[::1]"].map(|address| (format!("{address}:{port}"), number)));
    }
    listeners
}
