//! `POST /webhook`: verify, store, answer. It never waits for GitHub or for an analysis.

use std::borrow::Cow;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use http_body_util::LengthLimitError;
use secrecy::{ExposeSecret, SecretString};
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::intake::Intake;
use super::{HttpState, signature};
use crate::app::events::{self, Reading};
use crate::store::{Delivery, NewJob, Store};

/// The time limit for receiving a body. By then GitHub has stopped waiting for the response.
const LONGEST_UPLOAD: Duration = Duration::from_secs(60);
/// Hashing and parsing more than this would hold up other requests.
const LARGE_BODY: usize = 1 << 20;
/// A body is buffered whole before its signature can be checked, so limit how much unverified data is held at once.
const LARGE_BODIES_AT_ONCE: usize = 8;
/// The time limit for storing a delivery. GitHub waits only ten seconds for the response.
const LONGEST_WRITE: Duration = Duration::from_secs(8);

pub struct Webhook {
    secret: SecretString,
    largest_mb: usize,
    large_bodies: Semaphore,
    intake: Intake,
}

enum Outcome {
    Stored,
    Repeated,
    Ignored,
    Unsigned,
    Unreadable(String),
    TooLarge(usize),
    NotStored,
    NotRegistered,
}

impl Outcome {
    fn describe(self) -> (StatusCode, &'static str, Cow<'static, str>) {
        match self {
            Self::Stored => (StatusCode::ACCEPTED, "stored", "stored".into()),
            Self::Repeated => (StatusCode::ACCEPTED, "repeated", "stored before".into()),
            Self::Ignored => (StatusCode::ACCEPTED, "ignored", "nothing to do".into()),
            Self::Unsigned => {
                let remedy = "the signature is missing or wrong. The App's webhook secret must be SPRAG_WEBHOOK_SECRET";
                (StatusCode::UNAUTHORIZED, "unsigned", remedy.into())
            }
            Self::Unreadable(cause) => (StatusCode::BAD_REQUEST, "unreadable", format!("unreadable: {cause}").into()),
            Self::TooLarge(limit) => {
                let remedy = format!("the body is over {limit} MB. SPRAG_MAX_WEBHOOK_MB raises the limit");
                (StatusCode::PAYLOAD_TOO_LARGE, "too_large", remedy.into())
            }
            Self::NotStored => {
                (StatusCode::SERVICE_UNAVAILABLE, "not_stored", "the database does not accept writes".into())
            }
            Self::NotRegistered => {
                (StatusCode::SERVICE_UNAVAILABLE, "not_registered", "no App is registered yet. See GET /".into())
            }
        }
    }
}

pub async fn receive(State(http_state): State<Arc<HttpState>>, headers: HeaderMap, body: Body) -> (StatusCode, String) {
    let outcome = match http_state.working.get() {
        Some(working) => working.webhook.take(&headers, body).await,
        None => Outcome::NotRegistered,
    };
    if matches!(outcome, Outcome::NotStored) {
        http_state.delivery_rejected.notify_one();
    }
    let (status, label, text) = outcome.describe();
    http_state.metrics.count_delivery(label);
    let delivery = word(&headers, "x-github-delivery");
    let event = word(&headers, "x-github-event");
    tracing::info!(delivery, event, status = status.as_u16(), "{text}");
    (status, format!("{text}\n"))
}

/// These headers are not signed, so only a short plain word is accepted.
fn word<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    let is_plain = |word: &&str| (1..=100).contains(&word.len()) && word.bytes().all(|byte| byte.is_ascii_graphic());
    headers.get(name)?.to_str().ok().filter(is_plain)
}

impl Webhook {
    pub fn new(secret: SecretString, largest_mb: NonZeroU32, store: &Store) -> Self {
        let large_bodies = Semaphore::new(LARGE_BODIES_AT_ONCE);
        Self { secret, largest_mb: largest_mb.get() as usize, large_bodies, intake: Intake::start(store.clone()) }
    }

    async fn take(&self, headers: &HeaderMap, body: Body) -> Outcome {
        let may_be_large = body.size_hint().upper().is_none_or(|bytes| bytes > LARGE_BODY as u64);
        let _turn = if may_be_large { self.large_bodies.acquire().await.ok() } else { None };
        let body = match timeout(LONGEST_UPLOAD, axum::body::to_bytes(body, self.largest_mb << 20)).await {
            Ok(Ok(body)) => body,
            Ok(Err(error)) if std::error::Error::source(&error).is_some_and(|cause| cause.is::<LengthLimitError>()) => {
                return Outcome::TooLarge(self.largest_mb);
            }
            _ => return Outcome::Unreadable("the body was cut off".into()),
        };
        let read = || self.read(headers, &body);
        let delivery = if body.len() > LARGE_BODY { tokio::task::block_in_place(read) } else { read() };
        let delivery = match delivery {
            Ok(delivery) => delivery,
            Err(outcome) => return outcome,
        };
        let has_job = delivery.job.is_some();
        match timeout(LONGEST_WRITE, self.intake.store(delivery)).await {
            _ if !has_job => Outcome::Ignored,
            Ok(Some(true)) => Outcome::Stored,
            Ok(Some(false)) => Outcome::Repeated,
            Ok(None) | Err(_) => Outcome::NotStored,
        }
    }

    fn read(&self, headers: &HeaderMap, body: &[u8]) -> Result<Delivery, Outcome> {
        let claimed = headers.get("x-hub-signature-256").map_or(&[][..], |value| value.as_bytes());
        if !signature::is_valid(self.secret.expose_secret().as_bytes(), body, claimed) {
            return Err(Outcome::Unsigned);
        }
        let required =
            |name| word(headers, name).ok_or_else(|| Outcome::Unreadable(format!("there is no {name} header")));
        let event = required("x-github-event")?;
        let delivery = required("x-github-delivery")?;
        let is_form = headers
            .get(header::CONTENT_TYPE)
            .is_some_and(|kind| kind.as_bytes().starts_with(b"application/x-www-form-urlencoded"));
        let field = is_form.then(|| url::form_urlencoded::parse(body).find(|(name, _)| name == "payload")).flatten();
        let json = field.as_ref().map_or(body, |(_, payload)| payload.as_bytes());
        match events::read(event, json).map_err(|cause| Outcome::Unreadable(cause.to_string()))? {
            Reading::Unwanted => Err(Outcome::Ignored),
            Reading::Wanted(job) => {
                let job = job.map(|job| NewJob { delivery: delivery.to_owned(), ..job });
                Ok(Delivery { id: delivery.to_owned(), job })
            }
        }
    }
}
