use crate::engine::languages::routing::WebStack;

pub struct Frameworks;

impl WebStack for Frameworks {}
