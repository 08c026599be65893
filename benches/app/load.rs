//! Sends signed `pull_request` deliveries as fast as they are acknowledged, each for another pull request.
//!
//! It shares the machine with the server, so all is prepared before the clock starts.

use std::io::{BufRead, BufReader, IoSlice, Read, Write};
use std::net::TcpStream;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use aws_lc_rs::hmac;
use serde_json::{Value, json};

use crate::hub::WEBHOOK_SECRET;

const CONNECTIONS: usize = 64;

/// Returns the seconds until the last answer. Any answer but a 2xx ends the benchmark.
pub fn deliver(url: &str, numbers: Range<usize>) -> f64 {
    let (address, start) = (url.trim_start_matches("http://"), body_start());
    let mut signed = hmac::Context::with_key(&hmac::Key::new(hmac::HMAC_SHA256, WEBHOOK_SECRET.as_bytes()));
    signed.update(start.as_bytes());
    let prepare = |number: usize| {
        let (end, mut signed) = (format!("{}}}}}", number + 1), signed.clone());
        signed.update(end.as_bytes());
        let head = format!(
            "POST /webhook HTTP/1.1\r\nHost: {address}\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\
             X-GitHub-Event: pull_request\r\nX-GitHub-Delivery: {}\r\nX-Hub-Signature-256: sha256={}\r\n\r\n",
            start.len() + end.len(),
            uuid::Uuid::new_v4(),
            hex::encode(signed.sign()),
        );
        (head, end)
    };
    let (requests, next): (Vec<_>, _) = (numbers.map(prepare).collect(), AtomicUsize::new(0));
    let began = Instant::now();
    std::thread::scope(|threads| {
        for _ in 0..CONNECTIONS {
            threads.spawn(|| {
                let mut connection = BufReader::new(TcpStream::connect(address).unwrap());
                connection.get_ref().set_nodelay(true).unwrap();
                while let Some((head, end)) = requests.get(next.fetch_add(1, Ordering::Relaxed)) {
                    exchange(&mut connection, [head, &start, end]);
                }
            });
        }
    });
    began.elapsed().as_secs_f64()
}

fn exchange(connection: &mut BufReader<TcpStream>, request: [&str; 3]) {
    let mut unsent = &mut request.map(|part| IoSlice::new(part.as_bytes()))[..];
    while !unsent.is_empty() {
        let sent = connection.get_mut().write_vectored(unsent).unwrap();
        IoSlice::advance_slices(&mut unsent, sent);
    }
    let (mut line, mut length) = (String::new(), None);
    connection.read_line(&mut line).unwrap();
    assert!(line.starts_with("HTTP/1.1 2"), "{line}");
    while line != "\r\n" {
        line.clear();
        connection.read_line(&mut line).unwrap();
        if let Some(value) = line.strip_prefix("content-length: ").or(line.strip_prefix("Content-Length: ")) {
            length = value.trim_end().parse().ok();
        }
    }
    match length {
        Some(length) => connection.read_exact(&mut vec![0; length]).unwrap(),
        // In chunks, of which the last is empty.
        None => while !line.ends_with("\r\n0\r\n\r\n") && connection.read_line(&mut line).unwrap() > 0 {},
    }
}

pub fn body_bytes() -> usize {
    body_start().len()
}

/// A body of GitHub's shape and size, most of which is addresses. It stops before the pull request's number.
fn body_start() -> String {
    let with_links = |mut object: Value, count: usize| {
        (0..count).for_each(|n| {
            object[format!("link_{n}_url")] = json!("https://api.github.example/repos/acme/shop/links{/id}")
        });
        object
    };
    let user = with_links(json!({"login": "dev", "id": 5, "type": "User", "site_admin": false}), 12);
    let repository =
        json!({"id": 1, "full_name": "acme/shop", "default_branch": "main", "private": true, "owner": user});
    let repository = with_links(repository, 60);
    let end = json!({"ref": "main", "sha": "7".repeat(40), "user": user, "repo": repository});
    let mut pull = with_links(
        json!({"title": "A change", "body": "Why. ".repeat(100), "user": user, "head": end, "base": end}),
        20,
    );
    pull["number"] = json!(0);
    let event = json!({"action": "opened", "installation": {"id": 70}, "repository": repository, "sender": user, "pull_request": pull});
    event.to_string().strip_suffix("0}}").expect("the number comes last").into()
}
