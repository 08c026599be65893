use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

/// Identifies a cached value by all the inputs that it was computed from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CacheKey {
    /// What is stored, in kebab case. Put a version among the inputs, and raise it when the value's form changes.
    pub kind: &'static str,
    pub digest: [u8; 32],
}

impl CacheKey {
    pub fn new(kind: &'static str, inputs: &impl Serialize) -> Self {
        let inputs = postcard::to_stdvec(&(env!("CARGO_PKG_VERSION"), inputs)).expect("cache inputs are plain data");
        Self { kind, digest: Sha256::digest(inputs).into() }
    }
}

/// Stores one repository's recomputable values. A damaged entry reads as missing, and a failed write is ignored.
pub trait Cache: Send + Sync {
    fn read(&self, key: &CacheKey) -> Option<Vec<u8>>;
    fn write(&self, key: &CacheKey, bytes: &[u8]);

    /// Whether this cache stores anything. If not, callers can skip encoding values.
    fn remembers(&self) -> bool {
        true
    }
}

impl dyn Cache + '_ {
    pub fn load<T: DeserializeOwned>(&self, key: &CacheKey) -> Option<T> {
        postcard::from_bytes(&self.read(key)?).ok()
    }

    pub fn save<T: Serialize>(&self, key: &CacheKey, value: &T) {
        if self.remembers()
            && let Ok(bytes) = postcard::to_stdvec(value)
        {
            self.write(key, &bytes);
        }
    }
}

/// Remembers nothing.
pub struct NoCache;

impl Cache for NoCache {
    fn read(&self, _: &CacheKey) -> Option<Vec<u8>> {
        None
    }

    fn write(&self, _: &CacheKey, _: &[u8]) {}

    fn remembers(&self) -> bool {
        false
    }
}
