//! The GitHub client.
