//! What the proxy does inside TLS. Every server here is the test's own, on loopback.

use sprag::testing::engine::tools::executor::{Command, Finished, Network};
use sprag::testing::sandbox::Mode;

use crate::bench::Bench;
use crate::package_server::Server;

const STRICT_PYTHON: &str = r#"
    import ssl, sys, urllib.request

    context = ssl.create_default_context()
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    print(urllib.request.urlopen(sys.argv[1], context=context).read().decode())
"#;

const JAVA: &str = r#"
    public class Fetch {
        public static void main(String[] args) throws Exception {
            System.out.println(new String(java.net.URI.create(args[0]).toURL().openStream().readAllBytes()));
        }
    }
"#;

/// Installs may reach this server only, and Sprag trusts its authority.
fn bench(server: &Server) -> Bench {
    let mut bench = Bench::new(Mode::Bwrap, &[("strict.py", STRICT_PYTHON), ("Fetch.java", JAVA)]);
    bench.settings.without_public_hosts = true;
    bench.settings.allowed_hosts = vec![server.address.clone()];
    bench.settings.host.variables.retain(|name, _| !name.to_lowercase().ends_with("_proxy"));
    bench.set("SSL_CERT_FILE", &server.authority());
    bench
}

/// Runs a shell line as an install, with the server's address in `$SERVER`. It must succeed.
#[track_caller]
fn install(bench: &Bench, server: &Server, line: &str) -> Finished {
    let command = Command::shell(line).env("SERVER", format!("https://{}", server.address));
    let finished = bench.run(&Command { network: Network::PackageHosts, ..command });
    assert!(finished.succeeded(), "{finished:?}");
    finished
}

#[test]
fn reads_pass_and_uploads_do_not() {
    let server = Server::start();
    let line = r#"
        status() { curl -s -o /dev/null -w '%{http_code} ' "$@"; }
        for version in --http1.1 --http2; do
            for method in POST PUT PATCH DELETE; do status $version -X $method -d canary $SERVER/file; done
            status $version -d canary $SERVER/shop.git/git-upload-pack
            status $version -d canary -H 'Content-Type: application/x-git-upload-pack-request' $SERVER/api/git-upload-pack
            status $version "$SERVER/shop.git/info/refs?service=git-receive-pack"
            status $version --head $SERVER/file
            status $version -X GET -d canary -H 'X-HTTP-Method-Override: canary' -H 'Host: canary.test' $SERVER/file
        done
        status -d canary http://${SERVER#https://}/file
    "#;

    let finished = install(&bench(&server), &server, line);

    assert_eq!(finished.stdout, "403 403 403 403 403 403 403 200 200 ".repeat(2) + "403 ");
    assert!(finished.refused_hosts.is_empty());
    let requests = server.requests();
    assert!(requests.len() == 4 && !requests.concat().contains("canary"), "{requests:?}");
}

#[test]
fn an_upload_that_is_still_being_sent_gets_the_refusal_and_no_network_error() {
    let server = Server::start();
    let line = r#"
        for version in --http1.1 --http2; do
            head -c 3000000 /dev/zero | curl -sS $version -H Expect: --data-binary @- $SERVER/file
        done
    "#;

    let finished = install(&bench(&server), &server, line);

    assert_eq!(finished.stdout, "Installs may only download\n".repeat(2));
    assert!(server.requests().is_empty());
}

#[test]
fn a_redirect_is_checked_like_any_request() {
    let (server, other) = (Server::start(), Server::start());
    let line =
        format!("curl -sL $SERVER/redirect?$SERVER/file; ! curl -sL $SERVER/redirect?https://{}/", other.address);

    let finished = install(&bench(&server), &server, &line);

    assert_eq!((&*finished.stdout, finished.refused_hosts), ("served", vec![other.address.clone()]));
    assert_eq!(other.connections(), 0);
}

#[test]
fn the_servers_certificate_is_checked_outside_the_sandbox() {
    let (server, other) = (Server::start(), Server::start());
    let mut bench = bench(&server);
    let fetch = |bench: &Bench| install(bench, &server, "curl -s --insecure $SERVER/file").stdout;

    bench.set("SSL_CERT_FILE", &other.authority());
    let refusal = fetch(&bench);
    assert!(refusal.starts_with("Could not reach") && refusal.contains("certificate"), "{refusal}");
    assert!(server.requests().is_empty());

    bench.set("SSL_CERT_FILE", &server.certificate());
    assert_eq!(fetch(&bench), "served");

    bench.set("SSL_CERT_FILE", &other.authority());
    bench.set("PIP_TRUSTED_HOST", &server.address);
    assert_eq!(fetch(&bench), "served");
}

#[test]
fn tools_trust_the_authority() {
    let server = Server::start();
    let mut bench = bench(&server);
    // Through any proxy, npm cannot check a certificate for an IP address.
    let registry = server.address.replace("127.0.0.1", "localhost");
    bench.set("npm_config_registry", &format!("https://{registry}"));
    // Java would otherwise reach a loopback address without the proxy.
    let line = "python3 strict.py $SERVER/file && java -Dhttp.nonProxyHosts= Fetch.java $SERVER/file \
        && npm ping --no-update-notifier --fetch-retries=0 >&2";

    assert_eq!(install(&bench, &server, line).stdout, "served\nserved\n");
    assert!(server.requests().concat().contains("GET /-/ping"));
}

#[test]
fn each_run_has_its_own_authority_and_never_sees_the_key() {
    let server = Server::start();
    let bench = bench(&server);
    let line = "! grep -rq 'PRIVATE[ ]KEY' $(dirname $SSL_CERT_FILE) && cat $SSL_CERT_FILE";

    assert_ne!(install(&bench, &server, line).stdout, install(&bench, &server, line).stdout);
}

#[test]
fn git_can_clone_but_not_push() {
    let server = Server::start();
    let bench = bench(&server);
    server.serve_repository(bench.repo.path());
    let line = "git clone -q $SERVER/shop.git /tmp/shop && cd /tmp/shop && ls strict.py && ! git push origin HEAD:new";

    let finished = install(&bench, &server, line);

    assert_eq!(finished.stdout, "strict.py\n");
    assert!(finished.stderr.contains("403") && !server.requests().concat().contains("receive-pack"), "{finished:?}");
}

#[test]
fn connections_to_a_server_are_reused() {
    let server = Server::start();

    let finished = install(&bench(&server), &server, "curl -s --http1.1 \"$SERVER/file[1-50]\"");

    assert_eq!(finished.stdout.matches("served").count(), 50);
    assert!(server.connections() < 10, "{}", server.connections());
}

#[test]
fn tls_goes_through_the_operators_proxy() {
    let (server, upstream) = (Server::start(), Server::start());
    let mut bench = bench(&server);
    // The stand-in proxy answers inside its tunnels itself.
    bench.set("SSL_CERT_FILE", &upstream.authority());
    bench.set("https_proxy", &format!("http://ops:p%40ss@{}", upstream.address));

    assert_eq!(install(&bench, &server, "curl -s $SERVER/file").stdout, "served");

    let head = upstream.requests().remove(0);
    assert!(head.starts_with(&format!("CONNECT {} ", server.address)) && head.contains("b3BzOnBAc3M="), "{head}");
    assert_eq!(server.connections(), 0);

    bench.set("SSL_CERT_FILE", &server.authority());
    bench.set("no_proxy", "127.0.0.1");
    assert_eq!(install(&bench, &server, "curl -s $SERVER/file").stdout, "served");
    assert_eq!(server.connections(), 1);
}

#[test]
fn a_granted_token_is_added_outside_the_sandbox() {
    let server = Server::start();
    let mut bench = bench(&server);
    bench.job.grant.hosts = std::mem::take(&mut bench.settings.allowed_hosts);
    bench.job.grant.variables.insert("NPM_TOKEN".into(), "granted".into());
    let line = "! env | grep -q granted && curl -s -H \"Authorization: Bearer $NPM_TOKEN\" $SERVER/file";

    assert_eq!(install(&bench, &server, line).stdout, "served");
    assert!(server.requests()[0].contains("authorization: Bearer granted\n"));
}

#[test]
fn a_repositorys_java_options_are_kept_and_browsers_stay_off() {
    let server = Server::start();
    let command = Command::shell("echo $CYPRESS_INSTALL_BINARY $JAVA_TOOL_OPTIONS").env("JAVA_TOOL_OPTIONS", "-Xmx1g");

    let seen = bench(&server).run(&Command { network: Network::PackageHosts, ..command }).stdout;

    assert!(seen.starts_with("0 -Xmx1g ") && seen.contains("-Djavax.net.ssl.trustStore="), "{seen}");
}
