//! The manifest flow: the page that a browser posts the manifest to, and the code that it carries back.

use std::collections::HashMap;

use axum::Json;
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Redirect, Response};
use serde_json::Value;
use url::Url;

use super::edge::{Call, Refusal, require};
use super::world::World;
use super::{WEBHOOK_SECRET, app, private_key};

#[derive(Default)]
pub struct Registration {
    /// `None` stands for `app-manifest.yml`.
    pub manifest: Option<Value>,
    /// Where the browser is sent, with the code and the state.
    pub way_back: Option<Url>,
    /// GitHub's answer may hold no webhook secret.
    pub gives_no_secret: bool,
    /// `None` stands for the stand-in's usual one.
    pub webhook_secret: Option<String>,
    unused_code: Option<String>,
}

pub fn form(world: &mut World, call: &Call, step: &str) -> Result<Response, Refusal> {
    const FIELDS: [&str; 8] = [
        "name",
        "description",
        "url",
        "hook_attributes",
        "redirect_url",
        "public",
        "default_permissions",
        "default_events",
    ];
    require(call.method == "POST", "a manifest must be posted")?;
    require(!call.header("referer").contains("token"), "the referrer tells GitHub the token")?;
    let registration = &mut world.registration;
    if step == "create" {
        return Ok(Redirect::to(registration.way_back.as_ref().unwrap().as_str()).into_response());
    }
    let fields: HashMap<_, _> = url::form_urlencoded::parse(&call.bytes).collect();
    let manifest: Value = serde_json::from_str(&fields["manifest"]).unwrap();
    require(manifest.as_object().unwrap().keys().all(|key| FIELDS.contains(&key.as_str())), "a field is unknown")?;
    require(manifest["name"].as_str().is_some_and(|name| name.len() <= 34), "the name is too long")?;
    let addresses = [&manifest["url"], &manifest["hook_attributes"]["url"], &manifest["redirect_url"]];
    let [Some(_), Some(webhook), Some(mut way_back)] = addresses.map(|url| Url::parse(url.as_str()?).ok()) else {
        return Err(Refusal::Violation(422, "an address is missing".into()));
    };
    let is_near = |url: &Url| url.host_str() == Some("127.0.0.1");
    require(is_near(&webhook) && is_near(&way_back), "the stand-in goes nowhere but to loopback")?;
    let code = uuid::Uuid::new_v4().simple().to_string();
    way_back.query_pairs_mut().append_pair("code", &code).append_pair("state", &call.query["state"]);
    (registration.manifest, registration.way_back, registration.unused_code) =
        (Some(manifest), Some(way_back), Some(code));
    world.webhook_url = Some(webhook.into());
    Ok(Html("<h1>The stand-in</h1><form method=post action=create><button>Create GitHub App</button></form>")
        .into_response())
}

pub fn convert(world: &mut World, call: &Call, code: &str) -> Result<Response, Refusal> {
    require(call.method == "POST" && call.header("authorization").is_empty(), "a conversion is a POST with no token")?;
    world.registration.unused_code.take_if(|unused| unused == code).ok_or(Refusal::Ordinary(404))?;
    let mut created = app::describe(world);
    created["pem"] = private_key().into();
    created["webhook_secret"] = (!world.registration.gives_no_secret).then_some(WEBHOOK_SECRET).into();
    Ok((StatusCode::CREATED, Json(created)).into_response())
}
