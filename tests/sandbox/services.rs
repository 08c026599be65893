//! Database servers beside a checkout. They are fetched once, into the cache beside the test tools.

use sprag::testing::engine::model::Cancellation;
use sprag::testing::engine::tools::executor::{Command, Ending, Environment, Limit, Trust, Workspace};
use sprag::testing::engine::tools::provision::{ServiceKind, ServiceRequest};
use sprag::testing::sandbox::Mode;

use crate::bench::{Bench, run};

fn request(kind: ServiceKind, tag: &str, hostname: &str, variables: &[(&str, &str)]) -> ServiceRequest {
    ServiceRequest {
        kind,
        version: Some(tag.into()),
        hostnames: vec![hostname.into()],
        ports: Vec::new(),
        variables: variables.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect(),
        source: "compose.yaml:3".into(),
    }
}

/// What puts its clients on `PATH`.
#[track_caller]
fn start(workspace: &dyn Workspace, request: &ServiceRequest) -> Environment {
    workspace.start_service(request, &Cancellation::default()).unwrap().environment
}

fn refusal(workspace: &dyn Workspace, request: &ServiceRequest) -> String {
    workspace.start_service(request, &Cancellation::default()).unwrap_err().to_string()
}

#[track_caller]
fn output(workspace: &dyn Workspace, environment: &Environment, line: &str) -> String {
    let finished = run(workspace, &Command::shell(line).within(environment));
    assert!(finished.succeeded(), "{line}: {finished:?}");
    finished.stdout.trim().to_owned()
}

#[test]
fn postgresql_has_the_images_login_and_goes_back_to_the_prepared_data() {
    let bench = Bench::new(Mode::Bwrap, &[]);
    let (user, password, database) = ("sh\"o'p", "$(exit 1)'", "a; b");
    let variables = [("POSTGRES_USER", user), ("POSTGRES_PASSWORD", password), ("POSTGRES_DB", database)];
    let request = request(ServiceKind::Postgresql, "16-alpine3.19", "db", &variables);
    let (workspace, other_side) = (bench.check_out(Trust::Base), bench.check_out(Trust::Change));
    let mut client = start(&*workspace, &request);
    for (name, value) in [("PGUSER", user), ("PGPASSWORD", password), ("PGDATABASE", database)] {
        client.set(name, value);
    }

    output(&*workspace, &client, "psql -h db -c 'CREATE TABLE t (id serial); INSERT INTO t DEFAULT VALUES'");
    workspace.save_service_data().unwrap();
    for _ in 0..2 {
        workspace.reset_service_data().unwrap();
        let insert = "psql -h localhost -qAt -c 'INSERT INTO t DEFAULT VALUES RETURNING id'";
        assert_eq!(output(&*workspace, &client, insert), "2");
    }
    output(&*workspace, &client, "PGPASSWORD=wrong psql -h db -l 2>&1 | grep 'authentication failed'");

    start(&*other_side, &request);
    assert_eq!(output(&*other_side, &client, r#"psql -h db -At -c "SELECT to_regclass('t') IS NULL""#), "t");
}

#[test]
fn two_services_of_one_kind_are_told_apart_by_name_and_port() {
    let bench = Bench::new(Mode::Bwrap, &[]);
    let workspace = bench.check_out(Trust::Change);
    start(&*workspace, &request(ServiceKind::Redis, "7", "cache", &[]));
    let queue = ServiceRequest { ports: vec![6380], ..request(ServiceKind::Valkey, "alpine", "queue", &[]) };
    let client = start(&*workspace, &queue);

    let line = "redis-cli -h cache incr n; redis-cli incr n; redis-cli -h queue incr n; redis-cli -p 6380 incr n";
    assert_eq!(output(&*workspace, &client, line), "1\n2\n1\n2");
    workspace.reset_service_data().unwrap();
    assert_eq!(output(&*workspace, &client, "redis-cli incr n"), "1");
    assert!(refusal(&*workspace, &queue).contains("port 6380 is taken"));
}

#[test]
fn redis_asks_for_its_password() {
    let bench = Bench::new(Mode::Bwrap, &[]);
    let workspace = bench.check_out(Trust::Change);
    let client = start(&*workspace, &request(ServiceKind::Redis, "7", "cache", &[("REDIS_PASSWORD", "a b")]));

    assert!(output(&*workspace, &client, "redis-cli incr n || true").contains("NOAUTH"));
    assert_eq!(output(&*workspace, &client, "REDISCLI_AUTH='a b' redis-cli incr n"), "1");
}

#[test]
fn a_service_counts_towards_the_memory_of_a_command() {
    let mut bench = Bench::new(Mode::Bwrap, &[]);
    bench.settings.limits.memory = 100 << 20;
    let workspace = bench.check_out(Trust::Change);
    let client = start(&*workspace, &request(ServiceKind::Redis, "7", "cache", &[]));

    let line = "redis-cli setrange big 60000000 x; perl -e 'vec($held, 60e6, 8) = 1; sleep 30'";
    let finished = run(&*workspace, &Command::shell(line).within(&client));

    assert_eq!(finished.ending, Ending::OverLimit(Limit::Memory { bytes: 100 << 20 }));
}

#[test]
fn mysql_and_mongodb_have_the_images_logins() {
    let bench = Bench::new(Mode::Bwrap, &[]);
    let workspace = bench.check_out(Trust::Change);
    let variables = [("MYSQL_USER", "o'p"), ("MYSQL_PASSWORD", "a'b"), ("MYSQL_DATABASE", "x`y")];
    let client = start(&*workspace, &request(ServiceKind::Mysql, "8", "db", &variables));
    // It does not start unless it has accepted this user.
    let variables = [("MONGO_INITDB_ROOT_USERNAME", "root"), ("MONGO_INITDB_ROOT_PASSWORD", "a'b")];
    start(&*workspace, &request(ServiceKind::Mongodb, "6", "mongo", &variables));

    let query = r#"mysql -h db -u "o'p" -p"a'b" --ssl-mode=DISABLED -Ne 'SELECT DATABASE()' 'x`y'"#;
    assert_eq!(output(&*workspace, &client, query), "x`y");
    let greeting = r#"perl -MIO::Socket::INET -e '$s = IO::Socket::INET->new("mongo:27017"); print $s "GET / HTTP/1.0\r\n\r\n"; print <$s>'"#;
    assert!(output(&*workspace, &client, greeting).contains("MongoDB"));
}

#[test]
fn an_old_postgresql_has_its_time_zones() {
    let bench = Bench::new(Mode::Bwrap, &[]);
    let workspace = bench.check_out(Trust::Change);

    let client = start(&*workspace, &request(ServiceKind::Postgresql, "11", "db", &[]));

    let query = r#"psql -h db -U postgres -Atc "SET timezone = 'Europe/Oslo'" -c 'SHOW timezone'"#;
    assert!(output(&*workspace, &client, query).ends_with("Europe/Oslo"));
}

#[test]
fn a_service_that_cannot_start_is_named_with_the_cause() {
    let bench = Bench::new(Mode::Bwrap, &[]);
    let workspace = bench.check_out(Trust::Change);
    let postgresql =
        |hostname: &str, user: &str| request(ServiceKind::Postgresql, "16", hostname, &[("POSTGRES_USER", user)]);

    let reserved = refusal(&*workspace, &postgresql("db", "pg_shop"));
    assert!(reserved.contains("\"pg_shop\" is reserved"), "{reserved}");
    assert!(refusal(&*workspace, &postgresql("db\n10.0.0.1 other", "shop")).contains("not a host name"));
    let unwalled = Bench::new(Mode::None, &[]);
    assert!(refusal(&*unwalled.check_out(Trust::Change), &postgresql("db", "shop")).contains("only under bubblewrap"));
}
