//! Maps Docker images to the servers that Sprag can start.

use super::SETTINGS;
use super::shell::{self, Variables};
use super::workflow::Action;
use crate::engine::model::{Gap, RepoPath};
use crate::engine::tools::package::shell_words;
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
    // Only Bitnami's Redis image reads this variable. The official image may receive it from a shared `.env` file, but
    // ignores it.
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

/// An action that starts a server.
struct ServerAction {
    name: &'static str,
    image: &'static str,
    /// The inputs for the version and for the port.
    version: &'static str,
    port: &'static str,
    /// Each of the image's variables, with the input that sets it and its default.
    variables: &'static [(&'static str, &'static str, &'static str)],
}

const REDIS_ACTION: ServerAction =
    ServerAction { name: "", image: "redis", version: "redis-version", port: "redis-port", variables: &[] };

const SERVER_ACTIONS: [ServerAction; 7] = [
    ServerAction { name: "supercharge/redis-github-action", ..REDIS_ACTION },
    ServerAction { name: "shogo82148/actions-setup-redis", ..REDIS_ACTION },
    ServerAction {
        name: "supercharge/mongodb-github-action",
        image: "mongo",
        version: "mongodb-version",
        port: "mongodb-port",
        variables: &[],
    },
    ServerAction {
        name: "ikalnytskyi/action-setup-postgres",
        image: "postgres",
        version: "postgres-version",
        port: "port",
        variables: &[
            ("POSTGRES_USER", "username", "postgres"),
            ("POSTGRES_PASSWORD", "password", "postgres"),
            ("POSTGRES_DB", "database", "postgres"),
        ],
    },
    ServerAction {
        name: "harmon758/postgresql-action",
        image: "postgres",
        version: "postgresql version",
        port: "",
        variables: &[
            ("POSTGRES_USER", "postgresql user", ""),
            ("POSTGRES_PASSWORD", "postgresql password", ""),
            ("POSTGRES_DB", "postgresql db", ""),
        ],
    },
    ServerAction {
        name: "mirromutth/mysql-action",
        image: "mysql",
        version: "mysql version",
        port: "host port",
        variables: &[
            ("MYSQL_ROOT_PASSWORD", "mysql root password", ""),
            ("MYSQL_USER", "mysql user", ""),
            ("MYSQL_PASSWORD", "mysql password", ""),
            ("MYSQL_DATABASE", "mysql database", ""),
        ],
    },
    ServerAction {
        name: "shogo82148/actions-setup-mysql",
        image: "mysql",
        version: "mysql-version",
        port: "",
        variables: &[
            ("MYSQL_ROOT_PASSWORD", "root-password", ""),
            ("MYSQL_USER", "user", ""),
            ("MYSQL_PASSWORD", "password", ""),
        ],
    },
];

/// The server that an action starts, if it is one of those that do.
pub(super) fn of_action(action: &Action) -> Option<ServiceRequest> {
    let known = SERVER_ACTIONS.iter().find(|known| known.name == action.name)?;
    if action.inputs.values().any(|value| value.starts_with("mariadb")) {
        return None;
    }
    let input = |name: &str| action.inputs.get(name).cloned();
    let image = format!("{}:{}", known.image, input(known.version).as_deref().unwrap_or("latest"));
    let mut variables = Variables::new();
    for &(variable, name, default) in known.variables {
        variables.insert(variable.to_owned(), input(name).unwrap_or_else(|| default.to_owned()));
    }
    request(&image, "", input(known.port).as_slice(), variables, action.source.clone()).ok()
}

/// The server that `docker run` starts. `outer` are the variables of its shell.
pub(super) fn of_container(words: &[String], outer: &Variables, source: &str) -> Option<ServiceRequest> {
    const SWITCHES: [&str; 9] = ["-d", "--detach", "--rm", "-i", "-t", "-it", "-dit", "-itd", "--init"];
    let start = words.windows(2).position(|pair| pair == ["docker", "run"])?;
    let mut words = words[start + 2..].iter();
    let mut ports = Vec::new();
    let mut variables = Variables::new();
    let mut is_detached = false;
    let image = loop {
        let word = words.next()?;
        if !word.starts_with('-') {
            break word;
        }
        if SWITCHES.contains(&word.as_str()) {
            is_detached |= word.contains('d');
            continue;
        }
        let (option, value) = word.split_once('=').or_else(|| Some((word, words.next()?)))?;
        match (option, shell::assignment(value)) {
            ("-p" | "--publish", _) => ports.push(value.to_owned()),
            ("-e" | "--env", Some((name, value))) => drop(variables.insert(name.to_owned(), value.to_owned())),
            ("-e" | "--env", None) => variables.extend(outer.get(value).map(|known| (value.to_owned(), known.clone()))),
            _ => {}
        }
    };
    // A container that is not detached is not a server. It is a client or a tool that the step waits for.
    let mut request = request(image, "", &ports, variables, source.to_owned()).ok().filter(|_| is_detached)?;
    apply_command(&mut request, words.as_slice());
    Some(request)
}

/// The command with which the server's image would run a file of its `/docker-entrypoint-initdb.d`, and its variables.
pub(super) fn init_command(request: &ServiceRequest, file: &RepoPath) -> Option<(String, Variables)> {
    let own = |name: &str| request.variables.get(name).cloned();
    let port = request.ports.first().copied().unwrap_or(request.kind.default_port()).to_string();
    let quoted = shell_words(&[format!("./{file}")]);
    let mut variables = request.variables.clone();
    let mut set = |name: &str, value: String| drop(variables.insert(name.to_owned(), value));
    let client = match request.kind {
        ServiceKind::Postgresql => {
            let user = own("POSTGRES_USER").unwrap_or_else(|| "postgres".to_owned());
            let database = own("POSTGRES_DB").unwrap_or_else(|| user.clone());
            ["POSTGRES_USER", "PGUSER"].into_iter().for_each(|name| set(name, user.clone()));
            ["POSTGRES_DB", "PGDATABASE"].into_iter().for_each(|name| set(name, database.clone()));
            set("PGHOST", "localhost".to_owned());
            set("PGPORT", port);
            set("PGPASSWORD", own("POSTGRES_PASSWORD").unwrap_or_default());
            "psql -X -v ON_ERROR_STOP=1"
        }
        ServiceKind::Mysql => {
            set("MYSQL_HOST", "127.0.0.1".to_owned());
            set("MYSQL_TCP_PORT", port);
            set("MYSQL_PWD", own("MYSQL_ROOT_PASSWORD").unwrap_or_default());
            "mysql -uroot ${MYSQL_DATABASE:+\"--database=$MYSQL_DATABASE\"}"
        }
        ServiceKind::Redis | ServiceKind::Valkey | ServiceKind::Mongodb => return None,
    };
    match file.extension() {
        "sql" => Some((format!("{client} < {quoted}"), variables)),
        "sh" => Some((format!("bash {quoted}"), variables)),
        _ => None,
    }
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
