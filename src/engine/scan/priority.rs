//! How urgently an affected endpoint needs testing.

use super::words::has_word;
use crate::engine::index::Confidence;

const AUTHENTICATION: [&str; 18] = [
    "auth",
    "authn",
    "authz",
    "authenticate",
    "authentication",
    "authorize",
    "authorization",
    "login",
    "logout",
    "signin",
    "signout",
    "signup",
    "oauth",
    "oauth2",
    "sso",
    "password",
    "token",
    "jwt",
];
const PAYMENT: [&str; 8] = ["pay", "payment", "billing", "invoice", "checkout", "charge", "refund", "payout"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tier {
    MustTest,
    ShouldTest,
    MaySkip,
}

impl Tier {
    pub(super) fn of(sum: u8, confidence: Confidence, is_at_risk: bool) -> Self {
        match sum {
            _ if confidence == Confidence::Possible => Self::MaySkip,
            _ if is_at_risk => Self::MustTest,
            80.. => Self::MustTest,
            50.. => Self::ShouldTest,
            _ => Self::MaySkip,
        }
    }
}

/// The points added to an endpoint's starting score. `names` holds its path and its handler's name.
pub(super) fn modifiers(method: &str, names: &str, is_new: bool) -> u8 {
    let earned = [
        (has_word(names, &AUTHENTICATION), 10),
        (has_word(names, &PAYMENT), 10),
        (method == "DELETE", 5),
        (is_new, 20),
    ];
    earned.into_iter().filter(|(applies, _)| *applies).map(|(_, points)| points).sum()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_modifier_counts_once_and_only_for_a_whole_word(path in "(/(auth|login|authors|payment|billing|repay|x)){1,6}") {
            let has = |words: &[&str]| u8::from(path.split('/').any(|part| words.contains(&part)));
            prop_assert_eq!(modifiers("GET", &path, false), 10 * has(&["auth", "login"]) + 10 * has(&["payment", "billing"]));
        }
    }
}
