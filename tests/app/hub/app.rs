//! The calls that the App makes as itself.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use aws_lc_rs::signature::KeyPair as _;
use axum::Json;
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use serde_json::{Value, json};

use super::edge::{Call, PAGE, Refusal, require};
use super::world::{INSTALLATION, MANIFEST, Token, World};

pub const APP_ID: u64 = 42;

static KEY: LazyLock<KeyPair> = LazyLock::new(|| KeyPair::generate(KeySize::Rsa2048).unwrap());

pub fn private_key() -> String {
    let der = BASE64_STANDARD.encode(KEY.as_der().unwrap().as_ref());
    format!("-----BEGIN PRIVATE KEY-----\n{der}\n-----END PRIVATE KEY-----\n")
}

pub fn describe(world: &World) -> Value {
    let manifest = world.registration.manifest.as_ref().unwrap_or(&MANIFEST);
    json!({
        "id": APP_ID, "slug": "sprag", "html_url": format!("{}/apps/sprag", world.url),
        "permissions": manifest["default_permissions"], "events": manifest["default_events"],
    })
}

pub fn answer(world: &mut World, call: &Call, parts: &[&str]) -> Result<Response, Refusal> {
    authenticate(call)?;
    let answer = match (call.method.as_str(), parts) {
        ("GET", ["app"]) => describe(world),
        ("GET", ["repos", "acme", name, _]) if world.repos.iter().any(|repo| repo.name == *name) => {
            json!({"id": INSTALLATION})
        }
        ("GET", ["repos", ..]) => return Err(Refusal::Ordinary(404)),
        ("GET", ["app", "installations"]) => json!([{
            "id": INSTALLATION, "account": {"login": "acme"}, "permissions": MANIFEST["default_permissions"],
            "suspended_at": world.is_suspended.then(jiff::Timestamp::now),
        }]),
        ("POST", ["app", "installations", _, "access_tokens"]) => mint(world, &call.body)?,
        ("GET", ["app", "hook", "config"]) => json!({"url": world.webhook_url, "secret": "********"}),
        ("PATCH", ["app", "hook", "config"]) => {
            world.registration.webhook_secret = call.body["secret"].as_str().map(str::to_owned);
            json!({})
        }
        ("GET", ["app", "hook", "deliveries"]) => {
            let now = jiff::Timestamp::now().to_string();
            let rows = world.deliveries.iter().enumerate().rev().map(|(id, (event, status))| {
                json!({"id": id, "guid": event.guid, "event": event.name, "action": event.payload["action"], "status_code": status, "delivered_at": now})
            });
            // A benchmark has thousands.
            return Ok(call.page_of(&world.url, PAGE.max(rows.len() / 3), rows.collect(), None));
        }
        ("POST", ["app", "hook", "deliveries", id, "attempts"]) => {
            world.outbox.push(world.deliveries[id.parse::<usize>().unwrap()].0.clone());
            json!({})
        }
        _ => return Err(Refusal::Violation(404, "there is no such route".into())),
    };
    Ok(Json(answer).into_response())
}

fn authenticate(call: &Call) -> Result<(), Refusal> {
    let mut rules = Validation::new(Algorithm::RS256);
    rules.set_issuer(&[APP_ID]);
    let key = DecodingKey::from_rsa_der(KEY.public_key().as_ref());
    let token = jsonwebtoken::decode::<Value>(call.header("authorization").trim_start_matches("Bearer "), &key, &rules);
    let claims = token.map_err(|cause| Refusal::Violation(401, cause.to_string()))?.claims;
    let now = jiff::Timestamp::now().as_second();
    require(claims["iat"].as_i64() <= Some(now) && claims["exp"].as_i64() <= Some(now + 600), "the times are wrong")
}

fn mint(world: &mut World, asked: &Value) -> Result<Value, Refusal> {
    let is_asked = |at: &usize| {
        asked["repository_ids"] == json!([at + 1]) || asked["repositories"] == json!([world.repos[*at].name])
    };
    let repo = (0..world.repos.len()).find(is_asked);
    let permissions: BTreeMap<String, String> =
        serde_json::from_value(asked["permissions"].clone()).unwrap_or_default();
    let only_lists = *asked == json!({"permissions": {"metadata": "read"}});
    require(only_lists || repo.is_some() && !permissions.is_empty(), "the token is not narrowed to one repository")?;
    for (name, level) in &permissions {
        let granted = &MANIFEST["default_permissions"][name];
        require(granted == level || granted == "write", "the manifest does not ask for this permission")?;
    }
    if world.is_suspended {
        return Err(Refusal::Suspended);
    } else if repo.is_some_and(|repo| world.repos[repo].is_removed) {
        return Err(Refusal::Ordinary(422));
    }
    let secret = format!("ghs_{}", uuid::Uuid::new_v4().simple());
    world.tokens.insert(secret.clone(), Token { repo, permissions, is_expired: false });
    Ok(json!({"token": secret, "repositories": Vec::from_iter(repo.map(|repo| world.describe(repo)))}))
}
