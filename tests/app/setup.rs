//! From a server with no App to a review, in a real browser.

use std::os::unix::fs::MetadataExt;

use rustix::process::Signal;

use crate::browser::Browser;
use crate::hub::{self, Fault, MANIFEST};
use crate::server::Server;
use crate::story::{self, NO_GUARD, RIGHT_TAX, Story, UNGUARDED, without_app};
use crate::support::binary;

fn printed_link(server: &Server) -> String {
    server.log().split_whitespace().find(|word| word.contains("/?token=")).expect("a link is printed").into()
}

fn post_choices(server: &Server, token: &str) -> (u16, String) {
    let request = hub::http_client().post(format!("{}/setup", server.url));
    let answer = request.body(format!("token={token}&address={}", server.url)).send().unwrap();
    (answer.status().as_u16(), answer.text().unwrap())
}

#[test]
fn an_organization_gets_its_app_and_a_review_without_a_restart() {
    let mut story = Story::with_command(&[NO_GUARD], |hub, folder| without_app(story::command(hub, folder)));
    let (browser, link) = (Browser::start(), printed_link(&story.server));
    let token = link.split_once("token=").unwrap().1;
    browser.open(&story.server.url);
    browser.enter("Set-up token", "a guess");
    browser.press("Continue");
    browser.expect("setup-1-token", "That is not the token");
    browser.enter("Set-up token", token);
    browser.press("Continue");
    browser.expect("setup-2-choices", "creates a private GitHub App on 127.0.0.1");
    browser.enter("Webhook address", &story.server.url);
    browser.enter("Organization", "\"><b>acme");
    browser.press("Continue");
    browser.expect("setup-3-mistake", "Enter the organization's name");
    browser.enter("Organization", "acme");
    browser.press("Continue");
    browser.expect("setup-4-confirm", "checks, contents, issues, pull requests");
    assert_eq!(story.hub.world().calls, [""; 0]);
    browser.press("Create the App");
    browser.press("Create GitHub App");
    browser.expect("setup-5-created", "closed for good");
    assert_eq!(browser.link("Install the App"), format!("{}/apps/sprag/installations/new", story.hub.url));

    let manifest = story.hub.world().registration.manifest.clone().unwrap();
    assert_eq!(story.hub.world().calls[0], "POST /organizations/acme/settings/apps/new");
    assert_eq!((&manifest["name"], &manifest["public"]), (&"Sprag for acme".into(), &false.into()));
    assert!(["default_permissions", "default_events"].iter().all(|part| manifest[part] == MANIFEST[part]));
    assert_eq!(story.folder.path().join("data/app.toml").metadata().unwrap().mode() & 0o777, 0o600);
    assert_eq!(story.conclusions(story.open(RIGHT_TAX)), UNGUARDED);

    browser.reload();
    browser.expect("setup-6-closed", "the set-up page is closed");
    browser.open(&link);
    browser.expect("status", "Stored 1");
    assert_eq!(post_choices(&story.server, token).0, 410);
    let (page, key) = (story.server.get("/").1, hub::private_key());
    for secret in [hub::WEBHOOK_SECRET, &key[100..140]] {
        assert!(!page.contains(secret) && !story.server.log().contains(secret));
    }
    assert!(["shop", "acme", token].iter().all(|private| !page.contains(private)));

    story.server.stop(Signal::TERM);
    story.restart();
    assert!(!story.server.log().contains("token="));
    assert_eq!(story.conclusions(story.open("net * 6 // 5")), UNGUARDED);
}

#[test]
fn a_person_on_an_enterprise_server_outlasts_what_goes_wrong_and_a_worker_joins() {
    let on_enterprise = |verb, hub: &hub::Hub, folder: &std::path::Path| {
        let mut command = without_app(story::command_of(&binary(), verb, hub, folder));
        command.env("SPRAG_GITHUB_API_URL", format!("{}/api/v3", hub.url)).env("SPRAG_RECEIVE_ONLY", "true");
        command
    };
    let story = Story::with_command(&[NO_GUARD], |hub, folder| on_enterprise("serve", hub, folder));
    let (hub, folder) = (&story.hub, story.folder.path());
    let worker = Server::start(&mut on_enterprise("worker", hub, folder), hub, folder);
    hub.world().api_prefix = "/api/v3";
    hub.world().registration.gives_no_secret = true;
    hub.world().faults.extend([
        ("POST", "conversions", Fault::BadGateway),
        ("PATCH", "hook/config", Fault::RateLimit { seconds: 0 }),
    ]);

    let browser = Browser::start();
    browser.open(&printed_link(&story.server));
    browser.enter("Webhook address", &format!("{}/webhook", story.server.url));
    browser.press("Continue");
    browser.press("Create the App");
    assert_eq!(hub.world().calls[0], "POST /settings/apps/new");
    let way_back = hub.world().registration.way_back.clone().unwrap();
    let code = way_back.query_pairs().next().unwrap().1;
    assert_eq!(story.server.get(&format!("/created?code={code}&state=another")).0, 403);

    browser.press("Create GitHub App");
    browser.expect("setup-github-fails", "Reload this page to try again");
    assert!(!browser.text().contains(&*code) && !story.server.log().contains(&*code));
    browser.reload();
    browser.expect("setup-unfinished", "The App is created, but");
    browser.reload();
    assert!(browser.text().contains("closed for good"), "{}", browser.text());
    assert!(hub.world().registration.webhook_secret.as_ref().is_some_and(|secret| secret.len() >= 32));
    assert_eq!(story.conclusions(story.open(RIGHT_TAX)), UNGUARDED);
    assert!(worker.log().contains("analyse") && !story.server.log().contains("analyse"));
}

#[test]
fn without_the_token_nothing_is_begun() {
    let mut story = Story::with_command(&[], |hub, folder| without_app(story::command(hub, folder)));
    let (server, link) = (&story.server, printed_link(&story.server));
    let token = link.split_once("token=").unwrap().1;
    for (status, page) in [server.get("/"), post_choices(server, ""), post_choices(server, &token[1..])] {
        assert!([200, 403].contains(&status) && !page.contains(token) && !page.contains("state="), "{page}");
    }
    assert!(post_choices(server, token).1.contains("state="));
    assert_eq!((server.get("/created?code=1").0, server.get("/readyz").0), (403, 200));
    assert_eq!(story.hub.deliver(&story.hub.event(story.repo, "push", serde_json::json!({}))), 503);
    assert!(story.server.stop(Signal::TERM).success() && story.hub.world().calls.is_empty());
    story.restart();
    assert_eq!(post_choices(&story.server, token).0, 403);
}
