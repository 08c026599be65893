//! Which requirements a change touches, and which tests must then pass.

mod settings;

pub use settings::Settings;
