//! Finds the line at which a manifest or a settings file stops parsing.

pub(super) fn toml_error(text: &str) -> Option<usize> {
    let error = text.parse::<toml::Table>().err()?;
    let offset = error.span().map_or(0, |span| span.start);
    Some(text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1)
}

pub(super) fn json_error(text: &str) -> Option<usize> {
    let error = serde_json::from_str::<serde_json::Value>(text).err()?;
    Some(error.line().max(1))
}
