//! Everything that may be fetched. A repository chooses among these, and never names a package itself.

use crate::engine::tools::provision::{ServiceKind, Version};

pub struct Tool {
    /// As in a request.
    pub name: &'static str,
    /// As in a message.
    pub title: &'static str,
    /// On conda-forge. The first has the tool's version.
    pub packages: &'static [&'static str],
    /// The program and the argument that print an installed one's version. With none, installed ones are not used.
    pub version_command: Option<(&'static str, &'static str)>,
    /// The programs to put on `PATH`, where the packages bring others that would hide the machine's. `None` is all.
    pub programs: Option<&'static [&'static str]>,
    /// Whether a release series is named by two numbers, like Python 3.13, or by one, like Node 22.
    pub has_minor_series: bool,
    /// How many series later than the one asked for a neighbouring version may be.
    pub reach: u64,
    /// For a range that leaves the choice, versions below this are preferred: libraries lag behind the latest.
    pub preferred_below: Option<Version>,
}

impl Tool {
    /// One whose title is its name, and that is a single program.
    const fn program(name: &'static [&'static str; 1]) -> Self {
        Self {
            name: name[0],
            title: name[0],
            packages: name,
            version_command: Some((name[0], "--version")),
            programs: Some(name),
            has_minor_series: false,
            reach: 0,
            preferred_below: None,
        }
    }

    const fn language(
        name: &'static str,
        title: &'static str,
        packages: &'static [&'static str],
        version_command: (&'static str, &'static str),
    ) -> Self {
        Self {
            name,
            title,
            packages,
            version_command: Some(version_command),
            programs: None,
            has_minor_series: false,
            reach: 0,
            preferred_below: None,
        }
    }

    const fn server(
        name: &'static str,
        title: &'static str,
        packages: &'static [&'static str],
        clients: &'static [&'static str],
    ) -> Self {
        Self {
            name,
            title,
            packages,
            version_command: None,
            programs: Some(clients),
            has_minor_series: false,
            reach: 4,
            preferred_below: None,
        }
    }
}

pub static TOOLCHAINS: [Tool; 13] = [
    Tool {
        has_minor_series: true,
        preferred_below: Some(Version([3, 14, 0])),
        ..Tool::language("python", "Python", &["python", "pip"], ("python3", "--version"))
    },
    Tool {
        reach: 1,
        preferred_below: Some(Version([25, 0, 0])),
        ..Tool::language("node", "Node", &["nodejs"], ("node", "--version"))
    },
    Tool {
        has_minor_series: true,
        reach: 4,
        programs: Some(&["go", "gofmt"]),
        ..Tool::language("go", "Go", &["go"], ("go", "version"))
    },
    Tool {
        reach: 4,
        preferred_below: Some(Version([22, 0, 0])),
        ..Tool::language("java", "Java", &["openjdk"], ("javac", "-version"))
    },
    Tool { has_minor_series: true, reach: 12, ..Tool::language("rust", "Rust", &["rust"], ("rustc", "--version")) },
    Tool { programs: Some(&["mvn"]), ..Tool::language("maven", "Maven", &["maven"], ("mvn", "--version")) },
    Tool { title: "Gradle", ..Tool::program(&["gradle"]) },
    Tool { programs: Some(&["uv", "uvx"]), ..Tool::program(&["uv"]) },
    Tool { title: "Poetry", ..Tool::program(&["poetry"]) },
    Tool::program(&["pnpm"]),
    Tool { title: "Yarn", ..Tool::program(&["yarn"]) },
    Tool { title: "Bun", programs: Some(&["bun", "bunx"]), ..Tool::program(&["bun"]) },
    Tool::program(&["golangci-lint"]),
];

static POSTGRESQL: Tool = Tool::server(
    "postgresql",
    "PostgreSQL",
    // The older packages need the time zones without depending on them.
    &["postgresql", "tzdata"],
    &["psql", "pg_isready", "pg_dump", "pg_dumpall", "pg_restore", "createdb", "dropdb", "createuser", "dropuser"],
);
static REDIS: Tool = Tool::server("redis", "Redis", &["redis-server"], &["redis-cli", "redis-server"]);
static VALKEY: Tool = Tool::server("valkey", "Valkey", &["valkey-server"], &["valkey-cli", "redis-cli"]);
static MYSQL: Tool = Tool {
    // Version 9 has dropped the login method that older clients know.
    preferred_below: Some(Version([9, 0, 0])),
    ..Tool::server("mysql", "MySQL", &["mysql-server", "mysql-client"], &["mysql", "mysqladmin", "mysqldump"])
};
static MONGODB: Tool = Tool::server("mongodb", "MongoDB", &["mongodb"], &["mongo"]);

pub fn server(kind: ServiceKind) -> &'static Tool {
    match kind {
        ServiceKind::Postgresql => &POSTGRESQL,
        ServiceKind::Redis => &REDIS,
        ServiceKind::Valkey => &VALKEY,
        ServiceKind::Mysql => &MYSQL,
        ServiceKind::Mongodb => &MONGODB,
    }
}
