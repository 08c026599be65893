//! The stand-in's request handling: injected faults, credentials, permissions and pagination.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::world::{Fault, Token, World};
use super::{app, registration};

/// Far below GitHub's, so that a client that reads one page only is found out.
pub const PAGE: usize = 3;

pub enum Refusal {
    /// An error that even a correct App can get, so it is no violation.
    Ordinary(u16),
    Suspended,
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
        world.violations.push(format!("{name}: it came before the rate limit had passed"));
    }
    let due = world.faults.iter().position(|(method, part, _)| call.method == *method && call.path.contains(part));
    let fault = due.map(|at| world.faults.remove(at).2);
    let routed = match fault {
        Some(Fault::BadGateway) => Err(Refusal::Ordinary(502)),
        Some(Fault::NotFound) => Err(Refusal::Ordinary(404)),
        Some(Fault::TooQuickly) => {
            let error = json!({"message": "Validation Failed", "errors": [{"message": "was submitted too quickly"}]});
            return (StatusCode::UNPROCESSABLE_ENTITY, Json(error)).into_response();
        }
        Some(Fault::RateLimit { seconds }) => {
            world.limited_until.insert(name, Instant::now() + Duration::from_secs(seconds));
            return (StatusCode::FORBIDDEN, [("retry-after", seconds.to_string())]).into_response();
        }
        Some(Fault::SpentQuota { seconds }) => {
            world.limited_until.insert(name, Instant::now() + Duration::from_secs(seconds));
            let reset = (jiff::Timestamp::now().as_second().unsigned_abs() + seconds + 1).to_string();
            return (StatusCode::FORBIDDEN, [("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", &reset)])
                .into_response();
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
        Err(Refusal::Suspended) => (403, "This installation has been suspended".to_owned()),
        Err(Refusal::Violation(status, rule)) => {
            world.violations.push(format!("{name}: {rule}"));
            (status, rule)
        }
    };
    (StatusCode::from_u16(status).unwrap(), Json(json!({"message": message}))).into_response()
}

fn route(world: &mut World, call: &Call) -> Result<Response, Refusal> {
    require(call.headers.contains_key("user-agent"), "there is no User-Agent")?;
    let api_path = call.path.strip_prefix(world.api_prefix);
    let parts: Vec<&str> = api_path.unwrap_or(&call.path).split('/').skip(1).collect();
    if matches!(parts[0], "app" | "app-manifests" | "installation" | "repos" | "repositories") {
        require(api_path.is_some(), "the API is not at this address")?;
        require(call.header("x-github-api-version") == "2022-11-28", "the API's version is not named")?;
    }
    let bearer = call.header("authorization").trim_start_matches("Bearer ");
    match parts[..] {
        ["app", ..] | ["repos", _, _, "installation"] => app::answer(world, call, &parts),
        ["app-manifests", code, "conversions"] => registration::convert(world, call, code),
        ["settings", "apps", step] | ["organizations", _, "settings", "apps", step] => {
            registration::form(world, call, step)
        }
        ["installation", "repositories"] => {
            require(world.tokens.contains_key(bearer), "no such token was given out")?;
            let installed = (0..world.repos.len()).filter(|&at| !world.repos[at].is_removed);
            Ok(call.page(&world.url, installed.map(|at| world.describe(at)).collect(), Some("repositories")))
        }
        ["favicon.ico"] => Err(Refusal::Ordinary(404)),
        ["repos", "acme", name, ref rest @ ..] => match world.former_owner_of(name) {
            Some(at) => {
                let query = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(&call.query).finish();
                Ok(call.redirect(format!("{}/repositories/{}/{}?{query}", world.url, at + 1, rest.join("/"))))
            }
            None => about_repository(world, call, bearer, name, rest),
        },
        ["repositories", id, ref rest @ ..] => {
            let name = world.repos[id.parse::<usize>().unwrap() - 1].name.clone();
            about_repository(world, call, bearer, &name, rest)
        }
        ["storage", repo, oid] => {
            require(!call.headers.contains_key("authorization"), "a token was sent on to storage")?;
            Ok(world.repos[repo.parse::<usize>().unwrap()].large_files[oid].clone().into_response())
        }
        ["acme", name, ref rest @ ..] => git(world, call, name.trim_end_matches(".git"), rest),
        _ => Err(Refusal::Violation(404, "there is no such route".into())),
    }
}

fn about_repository(
    world: &mut World,
    call: &Call,
    secret: &str,
    name: &str,
    parts: &[&str],
) -> Result<Response, Refusal> {
    let (repo, token) = reach(world, secret, name)?;
    let permissions = token.permissions.clone();
    super::rest::answer(world, call, repo, &permissions, parts)
}

fn reach<'a>(world: &'a World, secret: &str, name: &str) -> Result<(usize, &'a Token), Refusal> {
    let token = world.tokens.get(secret).ok_or(Refusal::Violation(401, "no such token was given out".into()))?;
    let at = token.repo.ok_or(Refusal::Violation(403, "the token is only for listing".into()))?;
    let repo = &world.repos[at];
    match token {
        Token { is_expired: true, .. } => Err(Refusal::Ordinary(401)),
        _ if world.is_suspended => Err(Refusal::Suspended),
        _ if repo.is_removed || repo.former_name.as_deref() == Some(name) => Err(Refusal::Ordinary(404)),
        _ if repo.name == name => Ok((at, token)),
        _ => Err(Refusal::Violation(404, "the token is for another repository".into())),
    }
}

fn git(world: &World, call: &Call, name: &str, parts: &[&str]) -> Result<Response, Refusal> {
    if let Some(at) = world.former_owner_of(name) {
        return Ok(call.redirect(format!("{}/acme/{}.git/{}", world.url, world.repos[at].name, parts.join("/"))));
    }
    let login = call.header("authorization").split_once(' ');
    let (_, basic) = login.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("basic")).ok_or(Refusal::Ordinary(401))?;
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
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    fn redirect(&self, to: String) -> Response {
        let status =
            if self.method == Method::GET { StatusCode::MOVED_PERMANENTLY } else { StatusCode::TEMPORARY_REDIRECT };
        (status, [("location", to)]).into_response()
    }

    /// One page of a list, which is either the whole body or nested under `key`.
    pub fn page(&self, url: &str, rows: Vec<Value>, key: Option<&str>) -> Response {
        self.page_of(url, PAGE, rows, key)
    }

    pub fn page_of(&self, url: &str, size: usize, rows: Vec<Value>, key: Option<&str>) -> Response {
        let number: usize = self.query.get("page").map_or(1, |page| page.parse().unwrap());
        let shown = json!(rows.iter().skip((number - 1) * size).take(size).collect::<Vec<_>>());
        let mut query = self.query.clone();
        query.insert("page".into(), (number + 1).to_string());
        let next = url::Url::parse_with_params(&format!("{url}{}", self.path), query).unwrap();
        let link = (rows.len() > number * size).then(|| [("link", format!("<{next}>; rel=\"next\""))]);
        (link, Json(key.map_or(shown.clone(), |key| json!({key: shown})))).into_response()
    }
}
