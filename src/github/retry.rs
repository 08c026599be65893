//! Decides whether to retry a response. octocrab's own policy repeats a POST and ignores `retry-after`.

use std::time::Duration;

use http::{HeaderMap, Method, StatusCode};

/// The waits before further tries of one call. After these, the job as a whole is tried again.
pub(super) const PAUSES: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(1)];
const AT_LEAST_A_MINUTE: Duration = Duration::from_secs(60);
const AT_MOST: Duration = Duration::from_secs(3700);

/// Whether a call may be sent again when it is unknown whether it took effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Repeat {
    Safe,
    /// Repeating it could create a duplicate. The caller must check what exists before sending it again.
    Never,
}

impl Repeat {
    pub fn of(method: &Method) -> Self {
        if *method == Method::POST { Self::Never } else { Self::Safe }
    }
}

/// The wait that GitHub asks for, if this response is a rate limit.
pub(super) fn rate_limit(status: StatusCode, headers: &HeaderMap, message: &str, now: i64) -> Option<Duration> {
    if !matches!(status, StatusCode::FORBIDDEN | StatusCode::TOO_MANY_REQUESTS) {
        return None;
    }
    let number = |name| headers.get(name)?.to_str().ok()?.trim().parse::<i64>().ok();
    let seconds = |seconds: i64| Duration::from_secs(seconds.max(1).unsigned_abs()).min(AT_MOST);
    if let Some(wait) = number("retry-after") {
        Some(seconds(wait))
    } else if number("x-ratelimit-remaining") == Some(0) {
        Some(number("x-ratelimit-reset").map_or(AT_LEAST_A_MINUTE, |reset| seconds(reset.saturating_sub(now - 1))))
    } else {
        let says_so = ["rate limit", "abuse detection"].iter().any(|words| message.to_lowercase().contains(words));
        (says_so || status == StatusCode::TOO_MANY_REQUESTS).then_some(AT_LEAST_A_MINUTE)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn wait(status: u16, headers: &[(&'static str, &str)], message: &str) -> Option<u64> {
        let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
        rate_limit(StatusCode::from_u16(status).unwrap(), &headers, message, 1000).map(|wait| wait.as_secs())
    }

    #[test]
    fn each_kind_of_limit_gets_its_wait() {
        let spent = [("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "1300")];
        assert_eq!(wait(403, &[("retry-after", "8"), spent[0], spent[1]], ""), Some(8));
        assert_eq!(wait(403, &spent, ""), Some(301));
        assert_eq!(wait(403, &[], "You have exceeded a secondary rate limit"), Some(60));
        assert_eq!(wait(429, &[], ""), Some(60));
        assert_eq!(wait(403, &[("x-ratelimit-remaining", "9")], "Resource not accessible by integration"), None);
        assert_eq!(wait(404, &spent, ""), None);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn no_header_stops_the_app_for_good(value: i64, name in prop::sample::select(vec!["retry-after", "x-ratelimit-reset"])) {
            let wait = wait(429, &[(name, &value.to_string()), ("x-ratelimit-remaining", "0")], "").unwrap();
            prop_assert!((1..=AT_MOST.as_secs()).contains(&wait));
        }
    }
}
