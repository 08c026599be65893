//! Git LFS objects, through the batch API beside a repository's git address.

use std::collections::HashMap;
use std::io::{Read, Write};
use std::path::PathBuf;

use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE};
use reqwest::blocking::Client;
use serde::Deserialize;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::error::root_cause;
use super::fetch::LONGEST_SILENCE;
use super::{FetchError, Remote};
use crate::engine::model::Cancellation;

const MEDIA_TYPE: &str = "application/vnd.git-lfs+json";
const BATCH: usize = 100;

#[derive(Deserialize)]
struct Batch {
    objects: Vec<Offer>,
}

#[derive(Deserialize)]
struct Offer {
    oid: String,
    actions: Option<Actions>,
}

#[derive(Deserialize)]
struct Actions {
    download: Download,
}

/// GitHub's storage is another host. It is sent only the headers that GitHub lists here, never the token.
#[derive(Deserialize)]
struct Download {
    href: String,
    #[serde(default)]
    header: HashMap<String, String>,
}

pub struct LfsDownload {
    /// The SHA-256 of the content.
    pub oid: String,
    pub size: u64,
    pub to: PathBuf,
}

impl Remote {
    /// Objects that GitHub does not have are skipped.
    pub fn download_lfs(&self, objects: &[LfsDownload], cancellation: &Cancellation) -> Result<(), FetchError> {
        let client = Client::builder().user_agent("sprag").timeout(LONGEST_SILENCE).build().map_err(failed)?;
        for objects in objects.chunks(BATCH) {
            let wanted: Vec<_> = objects.iter().map(|object| json!({"oid": object.oid, "size": object.size})).collect();
            let mut request = client.post(format!("{}/info/lfs/objects/batch", self.url));
            if let Some(authorization) = self.authorization() {
                request = request.header(AUTHORIZATION, authorization);
            }
            let request = request.header(ACCEPT, MEDIA_TYPE).header(CONTENT_TYPE, MEDIA_TYPE);
            let request = request.json(&json!({"operation": "download", "transfers": ["basic"], "objects": wanted}));
            let batch: Batch = request.send().and_then(|answer| answer.error_for_status()?.json()).map_err(failed)?;
            for object in objects {
                let offer = batch.objects.iter().find(|offer| offer.oid == object.oid);
                if let Some(actions) = offer.and_then(|offer| offer.actions.as_ref()) {
                    download(&client, &actions.download, object, cancellation)?;
                }
            }
        }
        Ok(())
    }
}

fn download(
    client: &Client,
    from: &Download,
    object: &LfsDownload,
    cancellation: &Cancellation,
) -> Result<(), FetchError> {
    let request = from.header.iter().fold(client.get(&from.href), |request, (name, value)| request.header(name, value));
    let mut body = request.send().and_then(|answer| answer.error_for_status()).map_err(failed)?.take(object.size);
    let folder = object.to.parent().unwrap_or(&object.to);
    std::fs::create_dir_all(folder)?;
    let (mut file, mut hash, mut buffer) = (tempfile::NamedTempFile::new_in(folder)?, Sha256::new(), vec![0; 1 << 16]);
    while !cancellation.is_cancelled() {
        let read = body.read(&mut buffer).map_err(|_| FetchError::Failed("a download was interrupted".into()))?;
        if read == 0 {
            break;
        }
        hash.update(&buffer[..read]);
        file.write_all(&buffer[..read])?;
    }
    if hex::encode(hash.finalize()) != object.oid {
        return Err(FetchError::Failed(format!("the LFS object {:.12} does not match its hash", object.oid)));
    }
    Ok(file.persist(&object.to).map(drop).map_err(|failed| failed.error)?)
}

/// Drops the URL from the error, since its query is a credential.
fn failed(error: reqwest::Error) -> FetchError {
    FetchError::Failed(root_cause(&error.without_url()))
}
