//! The toolchains and database servers that Sprag may download. A repository chooses from this list, and cannot name a
//! conda-forge package itself.

use crate::engine::tools::provision::{ServiceKind, Version};

pub struct Tool {
    /// The name by which the tool is requested, such as `node`.
    pub name: &'static str,
    /// The name shown in messages, such as `Node`.
    pub title: &'static str,
    /// The conda-forge packages to install. The version of the first one is the tool's version.
    pub packages: &'static [&'static str],
    /// The program and argument that print the version of a copy already installed on the machine. If `None`, such
    /// copies are never used.
    pub version_command: Option<(&'static str, &'static str)>,
    /// The programs to put on `PATH`; `None` means all of them. Set this if the packages include other programs that
    /// would shadow the machine's own.
    pub programs: Option<&'static [&'static str]>,
    /// Whether a release series is named by two numbers, like Python 3.13, or by one, like Node 22.
    pub has_minor_series: bool,
    /// If the requested version is unavailable, a substitute may be at most this many release series newer.
    pub reach: u64,
    /// If several versions fit the requested range, prefer those below this one, because libraries take time to support
    /// the newest release.
    pub preferred_below: Option<Version>,
}

impl Tool {
    /// A tool that is a single program, with the same name for its title, package and executable.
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
    // Older PostgreSQL packages need `tzdata`, but do not declare it as a dependency.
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
