//! A report as blocks, which render as Markdown or terminal text.
