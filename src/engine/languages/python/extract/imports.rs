//! Extracts Python's imports.

use ruff_python_ast::{ExprCall, StmtImport, StmtImportFrom};
use ruff_text_size::{Ranged, TextRange};

use super::{Reader, SYNTAX};
use crate::engine::syntax::extract::NewImport;
use crate::engine::syntax::facts::{Binding, LiteralKind, Traits};

fn bind(reader: &mut Reader, statement: TextRange, name: TextRange, import: NewImport) {
    let import = import.loading(!reader.type_checking_range.contains(statement.start()));
    reader.facts.import(reader.place(statement, name), &import, reader.is_deferred, &SYNTAX);
}

/// Records `import a.b` or `import a.b as c`.
pub(super) fn plain(reader: &mut Reader, statement: &StmtImport) {
    for imported in &statement.names {
        let mut bind = |import| bind(reader, statement.range, imported.range, import);
        match (imported.asname.as_deref(), imported.name.split_once('.')) {
            (None, Some((package, _))) => {
                bind(NewImport::named(package, &[], package));
                bind(NewImport::unnamed(&imported.name, Binding::Nothing));
            }
            (alias, _) => bind(NewImport::named(&imported.name, &[], alias.unwrap_or(&imported.name))),
        }
    }
    reader.skip(statement);
}

/// Records `from a import b as c` or `from a import *`.
pub(super) fn from_module(reader: &mut Reader, statement: &StmtImportFrom) {
    let module = ".".repeat(statement.level as usize) + statement.module.as_deref().unwrap_or_default();
    for imported in &statement.names {
        let (members, local) = ([imported.name.as_str()], imported.asname.as_ref().unwrap_or(&imported.name));
        let import = match members {
            ["*"] => NewImport::unnamed(&module, Binding::Everything),
            _ => NewImport::named(&module, &members, local),
        };
        bind(reader, statement.range, imported.range, import);
    }
    reader.skip(statement);
}

/// Records `import_module(...)` or a similar call. `module` is the name, if it is a plain string.
pub(super) fn by_name(reader: &mut Reader, call: &ExprCall, module: Option<&str>) {
    match module {
        Some(module) => {
            bind(reader, call.range(), call.range(), NewImport::unnamed(module, Binding::Inline));
            reader.facts.literal(LiteralKind::Module, module);
        }
        None => reader.facts.set(Traits::LOADS_BY_NAME),
    }
}
