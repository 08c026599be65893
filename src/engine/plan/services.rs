//! Which server an image stands for.

use super::SETTINGS;
use super::shell::Variables;
use super::workflow::Action;
use crate::engine::model::Gap;
use crate::engine::tools::provision::{ServiceKind, ServiceRequest};
use crate::engine::wording::EnvironmentGap;

const REDIS_PASSWORD: &str = "REDIS_PASSWORD";

/// `ports` are in Docker's form, such as `5433:5432`. An image that Sprag has no server for gives a gap.
pub(super) fn request(
    image: &str,
    hostname: &str,
    ports: &[String],
    mut variables: Variables,
    source: String,
) -> Result<ServiceRequest, Gap> {
    let without_digest = image.split('@').next().unwrap_or_default();
    let tagged = without_digest.rsplit('/').next().unwrap_or_default();
    let (name, tag) = tagged.split_once(':').map_or((tagged, None), |(name, tag)| (name, Some(tag)));
    let kind = match name {
        "postgres" | "postgresql" => ServiceKind::Postgresql,
        "redis" => ServiceKind::Redis,
        "valkey" => ServiceKind::Valkey,
        "mysql" | "mysql-server" => ServiceKind::Mysql,
        "mongo" | "mongodb" => ServiceKind::Mongodb,
        _ => return Err(EnvironmentGap::UnknownImage { source: &source, image }.into()),
    };
    // Of Redis's images only Bitnami's reads this variable. The official one gets it from a shared `.env`, and ignores it.
    if !image.contains("bitnami") && source != SETTINGS {
        variables.remove(REDIS_PASSWORD);
    }
    let ports = ports.iter().filter_map(|mapping| host_port(mapping)).collect();
    let hostnames = if hostname.is_empty() { Vec::new() } else { vec![hostname.to_owned()] };
    Ok(ServiceRequest { kind, version: tag.map(str::to_owned), hostnames, ports, variables, source })
}

/// Takes from a container's command what its clients depend on: a Redis password.
pub(super) fn apply_command(request: &mut ServiceRequest, command: &[String]) {
    if let Some(pair) = command.windows(2).find(|pair| pair[0] == "--requirepass") {
        request.variables.insert(REDIS_PASSWORD.to_owned(), pair[1].clone());
    }
}

/// The server that an action starts, if it is one of those that do.
pub(super) fn of_action(action: &Action) -> Option<ServiceRequest> {
    let (image, prefix) = match action.name.as_str() {
        "supercharge/mongodb-github-action" => ("mongo", "mongodb"),
        "supercharge/redis-github-action" | "shogo82148/actions-setup-redis" => ("redis", "redis"),
        _ => return None,
    };
    let input = |name: &str| action.inputs.get(&format!("{prefix}-{name}")).cloned();
    let image = format!("{image}:{}", input("version").as_deref().unwrap_or("latest"));
    request(&image, "", input("port").as_slice(), Variables::new(), action.source.clone()).ok()
}

/// The servers that a command installs or starts on GitHub's own machine, such as `sudo apt-get install redis-server`.
pub(super) fn of_system_command(words: &[String], source: &str) -> Vec<ServiceRequest> {
    let has_any = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.as_str()));
    let installs = has_any(&["apt", "apt-get"]) && has_any(&["install"]);
    let starts = has_any(&["systemctl", "service"]) && has_any(&["start", "restart"]);
    if !installs && !starts {
        return Vec::new();
    }
    let image_of = |word: &String| match word.trim_end_matches(".service") {
        "redis" | "redis-server" => Some("redis"),
        "postgresql" => Some("postgres"),
        "mysql" | "mysql-server" => Some("mysql"),
        "mongod" | "mongodb" | "mongodb-org" => Some("mongo"),
        _ => None,
    };
    let images = words.iter().filter_map(image_of);
    images.filter_map(|image| request(image, "", &[], Variables::new(), source.to_owned()).ok()).collect()
}

fn host_port(mapping: &str) -> Option<u16> {
    let mapping = mapping.trim_end_matches("/tcp");
    mapping.rsplit(':').nth(1).unwrap_or(mapping).parse().ok()
}

/// Whether the text of a manifest names a client library for this kind of server.
pub(super) fn has_client(manifest: &str, kind: ServiceKind) -> bool {
    let names: &[&str] = match kind {
        ServiceKind::Postgresql => &["postgres", "psycopg", "asyncpg", "\"pg\"", "'pg'", "/pgx", "lib/pq", "prisma"],
        ServiceKind::Redis | ServiceKind::Valkey => &["redis", "valkey", "\"bull", "jedis", "sidekiq"],
        ServiceKind::Mysql => &["mysql", "prisma"],
        ServiceKind::Mongodb => &["mongo", "motor", "beanie"],
    };
    names.iter().any(|name| manifest.contains(name))
}
