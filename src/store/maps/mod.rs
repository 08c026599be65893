//! Coverage maps.
