//! From a request to an answer: faults, credentials, permissions and pages.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::time::{Duration, Instant};

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use aws_lc_rs::signature::KeyPair as _;
use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use base64::prelude::{BASE64_STANDARD, Engine};
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use serde_json::{Value, json};

use super::world::{Fault, INSTALLATION, MANIFEST, Token, World};

pub const APP_ID: u64 = 42;
/// Far below GitHub's, so that a client that reads one page only is found out.
const PAGE: usize = 3;

static KEY: LazyLock<KeyPair> = LazyLock::new(|| KeyPair::generate(KeySize::Rsa2048).unwrap());

pub fn private_key() -> String {
    let der = BASE64_STANDARD.encode(KEY.as_der().unwrap().as_ref());
    format!("-----BEGIN PRIVATE KEY-----\n{der}\n-----END PRIVATE KEY-----\n")
}

pub enum Refusal {
    /// A correct App can meet it.
    Ordinary(u16),
    Violation(u16, String),
}

pub fn require(holds: bool, rule: &str) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err(Refusal::Violation(422, rule.into())) }
}

pub struct Call {
    pub method: Method,
    pub path: String,
    pub query: HashMap<String, String>,
    pub headers: HeaderMap,
    pub bytes: Bytes,
    pub body: Value,
}

pub fn router(world: Arc<Mutex<World>>) -> Router {
    Router::new().fallback(async move |method: Method, uri: Uri, headers: HeaderMap, bytes: Bytes| {
        let query = url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).into_owned().collect();
        let body = serde_json::from_slice(&bytes).unwrap_or_default();
        let call = Call { method, path: uri.path().into(), query, headers, bytes, body };
        tokio::task::spawn_blocking(move || answer(&world, &call)).await.unwrap()
    })
}

fn answer(shared: &Arc<Mutex<World>>, call: &Call) -> Response {
    let world = &mut *shared.lock().unwrap_or_else(PoisonError::into_inner);
    let name = format!("{} {}", call.method, call.path);
    world.calls.push(name.clone());
    if world.limited_until.get(&name).is_some_and(|until| Instant::now() < *until) {
        world.violations.push(format!("{name}: it came before `retry-after` had passed"));
    }
    let due = world.faults.iter().position(|(method, part, _)| call.method == *method && call.path.contains(part));
    let fault = due.map(|at| world.faults.remove(at).2);
    let routed = match fault {
        Some(Fault::BadGateway) => Err(Refusal::Ordinary(502)),
        Some(Fault::RateLimit { seconds }) => {
            world.limited_until.insert(name, Instant::now() + Duration::from_secs(seconds));
            return (StatusCode::FORBIDDEN, [("retry-after", seconds.to_string())]).into_response();
        }
        _ => route(world, call),
    };
    for event in world.outbox.drain(..) {
        let shared = shared.clone();
        std::thread::spawn(move || super::deliver(&shared, &event));
    }
    let (status, message) = match routed {
        Ok(_) if fault.is_some() => {
            return Body::from_stream(futures::stream::iter([Err::<Bytes, _>("the line went dead")])).into_response();
        }
        Ok(response) => return response,
        Err(Refusal::Ordinary(status)) => (status, "Refused".to_owned()),
        Err(Refusal::Violation(status, rule)) => {
            world.violations.push(format!("{name}: {rule}"));
            (status, rule)
        }
    };
    (StatusCode::from_u16(status).unwrap(), Json(json!({"message": message}))).into_response()
}

fn route(world: &mut World, call: &Call) -> Result<Response, Refusal> {
    require(call.headers.contains_key("user-agent"), "there is no User-Agent")?;
    let parts: Vec<&str> = call.path.split('/').skip(1).collect();
    if matches!(parts[0], "app" | "repos") {
        require(call.header("x-github-api-version") == "2022-11-28", "the API's version is not named")?;
    }
    match parts[..] {
        ["app", ..] | ["repos", _, _, "installation"] => call.check_app().and_then(|()| app(world, call, &parts)),
        ["repos", "acme", name, ref rest @ ..] => {
            let (repo, token) = reach(world, call.header("authorization").trim_start_matches("Bearer "), name)?;
            let permissions = token.permissions.clone();
            super::rest::answer(world, call, repo, &permissions, rest)
        }
        ["storage", repo, oid] => {
            require(!call.headers.contains_key("authorization"), "a token was sent on to storage")?;
            Ok(world.repos[repo.parse::<usize>().unwrap()].large_files[oid].clone().into_response())
        }
        ["acme", name, ref rest @ ..] => git(world, call, name.trim_end_matches(".git"), rest),
        _ => Err(Refusal::Violation(404, "there is no such route".into())),
    }
}

fn reach<'a>(world: &'a World, secret: &str, name: &str) -> Result<(usize, &'a Token), Refusal> {
    let token = world.tokens.get(secret).ok_or(Refusal::Violation(401, "no such token was given out".into()))?;
    match token {
        Token { is_expired: true, .. } => Err(Refusal::Ordinary(401)),
        Token { repo, .. } if world.repos[*repo].name == name => Ok((*repo, token)),
        _ => Err(Refusal::Violation(404, "the token is for another repository".into())),
    }
}

fn app(world: &mut World, call: &Call, parts: &[&str]) -> Result<Response, Refusal> {
    let answer = match (call.method.as_str(), parts) {
        ("GET", ["app"]) => json!({"id": APP_ID, "slug": "sprag"}),
        ("GET", ["repos", "acme", name, _]) if world.repos.iter().any(|repo| repo.name == *name) => {
            json!({"id": INSTALLATION})
        }
        ("GET", ["repos", ..]) => return Err(Refusal::Ordinary(404)),
        ("POST", ["app", "installations", _, "access_tokens"]) => mint(world, &call.body)?,
        ("GET", ["app", "hook", "deliveries"]) => {
            let now = jiff::Timestamp::now();
            let rows = world.deliveries.iter().enumerate().rev().map(|(id, (event, status))| {
                json!({"id": id, "guid": event.guid, "event": event.name, "status_code": status, "delivered_at": now})
            });
            return Ok(call.page(&world.url, rows.collect(), None));
        }
        ("POST", ["app", "hook", "deliveries", id, "attempts"]) => {
            world.outbox.push(world.deliveries[id.parse::<usize>().unwrap()].0.clone());
            json!({})
        }
        _ => return Err(Refusal::Violation(404, "there is no such route".into())),
    };
    Ok(Json(answer).into_response())
}

fn mint(world: &mut World, asked: &Value) -> Result<Value, Refusal> {
    let is_asked = |at: &usize| {
        asked["repository_ids"] == json!([at + 1]) || asked["repositories"] == json!([world.repos[*at].name])
    };
    let repo = (0..world.repos.len()).find(is_asked);
    let permissions: BTreeMap<String, String> =
        serde_json::from_value(asked["permissions"].clone()).unwrap_or_default();
    require(repo.is_some() && !permissions.is_empty(), "the token is not narrowed to one repository")?;
    for (name, level) in &permissions {
        let granted = &MANIFEST["default_permissions"][name];
        require(granted == level || granted == "write", "the manifest does not ask for this permission")?;
    }
    let secret = format!("ghs_{}", uuid::Uuid::new_v4().simple());
    world.tokens.insert(secret.clone(), Token { repo: repo.unwrap(), permissions, is_expired: false });
    Ok(json!({"token": secret}))
}

fn git(world: &World, call: &Call, name: &str, parts: &[&str]) -> Result<Response, Refusal> {
    let basic = call.header("authorization").strip_prefix("Basic ").ok_or(Refusal::Ordinary(401))?;
    let basic = String::from_utf8(BASE64_STANDARD.decode(basic).unwrap()).unwrap();
    let (at, token) = reach(world, basic.strip_prefix("x-access-token:").unwrap_or_default(), name)?;
    require(token.permissions.values().all(|level| level == "read"), "git was given a token that can write")?;
    require(token.permissions.contains_key("contents"), "the token lacks `contents`")?;
    let repo = &world.repos[at];
    let offer = |object: &Value| match object["oid"].as_str().filter(|oid| repo.large_files.contains_key(*oid)) {
        Some(oid) => {
            json!({"oid": oid, "actions": {"download": {"href": format!("{}/storage/{at}/{oid}", world.url)}}})
        }
        None => json!({"oid": object["oid"], "error": {"code": 404}}),
    };
    let (kind, body) = match parts {
        ["info", "refs"] if call.query["service"] == "git-upload-pack" => ("advertisement", repo.git.upload_pack(None)),
        ["git-upload-pack"] => ("result", repo.git.upload_pack(Some(&call.bytes))),
        ["info", "lfs", "objects", "batch"] => {
            let objects: Vec<Value> = call.body["objects"].as_array().unwrap().iter().map(offer).collect();
            return Ok(Json(json!({"objects": objects})).into_response());
        }
        _ => return Err(Refusal::Violation(403, "git may only be read".into())),
    };
    Ok(([("content-type", format!("application/x-git-upload-pack-{kind}"))], body).into_response())
}

impl Call {
    fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    fn check_app(&self) -> Result<(), Refusal> {
        let mut rules = Validation::new(Algorithm::RS256);
        rules.set_issuer(&[APP_ID]);
        let key = DecodingKey::from_rsa_der(KEY.public_key().as_ref());
        let token =
            jsonwebtoken::decode::<Value>(self.header("authorization").trim_start_matches("Bearer "), &key, &rules);
        let claims = token.map_err(|cause| Refusal::Violation(401, cause.to_string()))?.claims;
        let now = jiff::Timestamp::now().as_second();
        require(claims["iat"].as_i64() <= Some(now) && claims["exp"].as_i64() <= Some(now + 600), "the times are wrong")
    }

    /// One page of a list, which stands alone or under `key`.
    pub fn page(&self, url: &str, rows: Vec<Value>, key: Option<&str>) -> Response {
        let number: usize = self.query.get("page").map_or(1, |page| page.parse().unwrap());
        let shown = json!(rows.iter().skip((number - 1) * PAGE).take(PAGE).collect::<Vec<_>>());
        let mut query = self.query.clone();
        query.insert("page".into(), (number + 1).to_string());
        let next = url::Url::parse_with_params(&format!("{url}{}", self.path), query).unwrap();
        let link = (rows.len() > number * PAGE).then(|| [("link", format!("<{next}>; rel=\"next\""))]);
        (link, Json(key.map_or(shown.clone(), |key| json!({key: shown})))).into_response()
    }
}
