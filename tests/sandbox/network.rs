//! The sandbox's network and the proxy for installs. Every server here is the test's own, on loopback.

use sprag::testing::engine::tools::executor::{Command, Finished, Network};
use sprag::testing::sandbox::Mode;
use tempfile::TempDir;

use crate::bench::{Bench, write};
use crate::package_server::Server;

const CLIENT: &str = r#"
    import http.client, os, socket, sys

    def fetch(way, address):
        proxy = os.environ.get("https_proxy", "127.0.0.1:3128").removeprefix("http://")
        connection = http.client.HTTPConnection(address if way == "direct" else proxy)
        if way == "tunnel":
            connection.set_tunnel(address)
        connection.request("GET", f"http://{address}/file" if way == "plain" else "/file")
        return connection.getresponse().read() == b"served"

    own = socket.create_server(("127.0.0.1", 0))
    socket.create_connection(own.getsockname())
    for way in ("direct", "tunnel", "plain"):
        for number, address in enumerate(sys.argv[1:]):
            try:
                if fetch(way, address):
                    print(way, number)
            except OSError:
                pass
"#;

fn bench() -> Bench {
    let mut bench = Bench::new(Mode::Bwrap, &[("client.py", CLIENT)]);
    bench.settings.without_public_hosts = true;
    bench.settings.host.variables.retain(|name, _| !name.to_lowercase().ends_with("_proxy"));
    bench
}

fn reach(bench: &Bench, network: Network, servers: &[&Server]) -> Finished {
    let command = Command::new("python3").arg("client.py").args(servers.iter().map(|server| &server.address));
    let finished = bench.run(&Command { network, ..command });
    assert!(finished.succeeded(), "{finished:?}");
    finished
}

#[test]
fn tests_reach_only_their_own_loopback_and_installs_only_allowed_hosts() {
    let (mut bench, allowed, other) = (bench(), Server::start(), Server::start());
    bench.settings.allowed_hosts = vec![allowed.address.clone()];

    assert_eq!(reach(&bench, Network::Loopback, &[&allowed, &other]).stdout, "");
    assert!(allowed.requests().is_empty());

    let install = reach(&bench, Network::PackageHosts, &[&allowed, &other]);
    assert_eq!((&*install.stdout, install.refused_hosts), ("tunnel 0\nplain 0\n", vec![other.address.clone()]));
    assert!(other.requests().is_empty());
}

#[test]
fn installs_go_through_the_operators_proxy_without_seeing_its_login() {
    let (mut bench, allowed, upstream) = (bench(), Server::start(), Server::start());
    bench.settings.allowed_hosts = vec![allowed.address.clone()];
    bench.set("https_proxy", &format!("http://ops:p%40ss@{}", upstream.address));

    assert_eq!(reach(&bench, Network::PackageHosts, &[&allowed]).stdout, "tunnel 0\nplain 0\n");

    let head = upstream.requests().remove(0);
    assert!(
        head.starts_with(&format!("GET http://{}/file ", allowed.address)) && head.contains("Basic b3BzOnBAc3M="),
        "{head}"
    );
    assert!(allowed.requests().is_empty());
    assert!(!bench.run(&Command { network: Network::PackageHosts, ..Command::new("env") }).stdout.contains("ops:"));
}

#[test]
fn mirrors_and_certificates_pass_through_without_credentials() {
    let (mut bench, mirror, home) = (bench(), Server::start(), TempDir::new().unwrap());
    let address = &mirror.address;
    write(
        &home.path().join(".npmrc"),
        &format!("registry=http://me:canary@{address}/npm\n//{address}/:_authToken=canary\n"),
    );
    let maven = format!("<mirror><id>own</id><url>http://{address}/maven</url></mirror><password>canary</password>");
    write(&home.path().join(".m2/settings.xml"), &maven);
    write(&home.path().join("authority.pem"), "certificate\n");
    bench.settings.host.variables.retain(|name, _| !name.eq_ignore_ascii_case("npm_config_registry"));
    bench.set("HOME", home.path().to_str().unwrap());
    bench.set("SSL_CERT_FILE", home.path().join("authority.pem").to_str().unwrap());

    let seen = bench.run(&Command::shell("env; cat $SSL_CERT_FILE ~/.m2/settings.xml")).stdout;

    for expected in [&format!("npm_config_registry=http://{address}/npm\n"), "certificate\n", "<id>own</id>"] {
        assert!(seen.contains(expected) && !seen.contains("canary"), "{seen}");
    }
    assert_eq!(reach(&bench, Network::PackageHosts, &[&mirror]).stdout, "tunnel 0\nplain 0\n");
}

#[test]
fn a_grant_serves_installs_only_and_is_masked() {
    let (mut bench, registry) = (bench(), Server::start());
    bench.job.grant.hosts = vec![registry.address.clone()];
    bench.job.grant.variables.insert("REGISTRY_LOGIN".into(), "granted".into());
    let token = |network| bench.run(&Command { network, ..Command::shell("printf %s $REGISTRY_LOGIN") }).stdout;

    assert_eq!([token(Network::PackageHosts), token(Network::Loopback)], ["*******", ""]);
    assert_eq!(reach(&bench, Network::PackageHosts, &[&registry]).stdout, "tunnel 0\nplain 0\n");
}
