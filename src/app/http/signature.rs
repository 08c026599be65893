use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

/// Whether `X-Hub-Signature-256` fits the raw body. The comparison takes constant time.
pub fn is_valid(secret: &[u8], body: &[u8], header: &[u8]) -> bool {
    let Some(claimed) = header.strip_prefix(b"sha256=").and_then(|digits| hex::decode(digits).ok()) else {
        return false;
    };
    Hmac::<Sha256>::new_from_slice(secret).is_ok_and(|mac| mac.chain_update(body).verify_slice(&claimed).is_ok())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// The example in GitHub's documentation.
    const SIGNED: [&[u8]; 3] = [
        b"It's a Secret to Everybody",
        b"Hello, World!",
        b"sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17",
    ];

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn only_the_exact_secret_body_and_signature_pass(part in 0..3usize, at: prop::sample::Index, truncate: bool) {
            let mut parts = SIGNED.map(<[u8]>::to_vec);
            prop_assert!(is_valid(&parts[0], &parts[1], &parts[2]));
            let at = at.index(parts[part].len());
            if truncate { parts[part].truncate(at) } else { parts[part][at] ^= 1 }
            prop_assert!(!is_valid(&parts[0], &parts[1], &parts[2]));
        }
    }
}
