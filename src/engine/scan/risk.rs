//! Finds changed code in sensitive areas, such as authentication or SQL, from its calls, names and strings.

use std::ops::Range;
use std::sync::LazyLock;

use rayon::prelude::*;
use regex::bytes::Regex;
use rustc_hash::FxHashMap;

use super::words::is_among;
use crate::engine::index::{FileImpact, FileRole, Impact, Index, SymbolId};
use crate::engine::languages::CONVENTIONS;
use crate::engine::model::words::lowercase_words;
use crate::engine::model::{Gap, Location};
use crate::engine::repo::{Hunk, RepoError};
use crate::engine::syntax::Unreadable;
use crate::engine::syntax::details::{Term, TermKind};
use crate::engine::syntax::facts::{Binding, SymbolKind};
use crate::engine::syntax::layout::FileId;
use crate::engine::syntax::lists::any_word_pattern;
use crate::engine::wording::SourceGap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RiskKind {
    Auth,
    Payment,
    Crypto,
    Sql,
    File,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Risk {
    pub kind: RiskKind,
    pub location: Location,
    /// The call or name that triggered the risk. It is never a string, which might be a secret.
    pub evidence: Option<String>,
    /// The risky code was deleted here, rather than added.
    pub is_removal: bool,
    pub(super) symbol: SymbolId,
}

/// A call with a longer qualified name is not judged as a whole. Its names are still judged one by one.
const LONGEST_CALLEE: usize = 120;

/// Words that mark a call or a name, or the module that it comes from.
const WORDS: [(RiskKind, &[&str]); 3] = [
    (
        RiskKind::Auth,
        &[
            "auth",
            "authenticate",
            "authenticated",
            "authentication",
            "authorize",
            "authorized",
            "authorization",
            "authorise",
            "login",
            "logout",
            "signin",
            "password",
            "passwd",
            "jwt",
            "oauth",
            "oauth2",
            "permission",
            "credential",
            "csrf",
            "superuser",
            "currentuser",
            "isadmin",
        ],
    ),
    (
        RiskKind::Payment,
        &["payment", "refund", "payout", "billing", "stripe", "paypal", "braintree", "adyen", "razorpay"],
    ),
    (
        RiskKind::Crypto,
        &[
            "crypto",
            "cryptography",
            "encrypt",
            "decrypt",
            "encryption",
            "cipher",
            "hmac",
            "bcrypt",
            "scrypt",
            "argon2",
            "pbkdf2",
            "aes",
            "rsa",
        ],
    ),
];

static FILE_CALL: LazyLock<Regex> = LazyLock::new(|| {
    let functions = CONVENTIONS.file_call_patterns.join("|");
    let methods = any_word_pattern(CONVENTIONS.file_methods);
    Regex::new(&format!(r"(?-u)^(?:{functions})$|\.{methods}$")).expect("a valid pattern")
});

/// Returns at most one risk of each kind for each symbol, at the first matching line, and a gap for each file that
/// cannot be searched.
pub(super) fn find(impact: &Impact) -> Result<(Vec<Risk>, Vec<Gap>), RepoError> {
    let code = impact.files().par_iter().filter(|file| file.role == FileRole::Source && !file.is_cosmetic());
    let search = |file: &FileImpact| -> Result<(Vec<Risk>, Vec<Gap>), RepoError> {
        let mut gaps = Vec::new();
        let risks = in_file(impact, file, &mut gaps)?;
        Ok((risks, gaps))
    };
    let found: Vec<(Vec<Risk>, Vec<Gap>)> = code.map(search).collect::<Result<_, _>>()?;
    let mut all_risks = Vec::new();
    let mut all_gaps = Vec::new();
    for (risks, gaps) in found {
        all_risks.extend(risks);
        all_gaps.extend(gaps);
    }
    Ok((all_risks, all_gaps))
}

fn in_file(impact: &Impact, file: &FileImpact, gaps: &mut Vec<Gap>) -> Result<Vec<Risk>, RepoError> {
    let (base, head, hunks) = (impact.base(), impact.head(), &file.change.hunks);
    let Some(new) = file.change.new_path().and_then(|path| head.file(path.as_str())) else { return Ok(Vec::new()) };
    // The index already reports a gap for an unreadable file.
    if head.unreadable(new).is_some() {
        return Ok(Vec::new());
    }
    let mut or_gap = |signs: Result<Vec<Sign>, Unreadable>, is_on_base: bool| match signs {
        Ok(signs) => signs,
        Err(cause) => {
            gaps.push(SourceGap::UncheckedRisks { path: file.path(), is_on_base, cause: &cause }.into());
            Vec::new()
        }
    };
    let mut signs = or_gap(signs_on(head, new, hunks.iter().map(|hunk| hunk.new.clone()).collect())?, false);
    // Removing an authentication check is as risky as adding one.
    if let Some(old) = file.replaced.first().map(|symbol| symbol.file) {
        let was_edited = |sign: &Sign| {
            let symbol = SymbolId { file: old, symbol: base.facts(old).symbol_at_line(sign.line) };
            // A statement has no name, so an edited one is listed as removed. Treat it as kept.
            let is_kept = !file.removed.contains(&symbol) || base.symbol(symbol).kind == SymbolKind::Statement;
            let is_code = base.symbol(symbol).kind != SymbolKind::Import && file.replaced.contains(&symbol);
            sign.kind == RiskKind::Auth && is_code && is_kept
        };
        let deleted = signs_on(base, old, hunks.iter().map(|hunk| hunk.old.clone()).collect())?;
        let deleted = or_gap(deleted, true).into_iter().filter(was_edited);
        signs.extend(deleted.filter_map(|sign| {
            Some(Sign {
                line: place_on_head(head, new, file, hunks.iter().find(|hunk| hunk.old.contains(&sign.line))?),
                is_removal: true,
                ..sign
            })
        }));
    }
    let mut risks: Vec<Risk> = Vec::new();
    for Sign { kind, line, evidence, is_removal } in signs {
        let symbol = SymbolId { file: new, symbol: head.facts(new).symbol_at_line(line) };
        let is_code = head.symbol(symbol).kind != SymbolKind::Import && file.changed.contains(&symbol);
        if (is_code || is_removal)
            && !head.serves_tests(symbol)
            && risks.iter().all(|risk| (risk.kind, risk.symbol) != (kind, symbol))
        {
            risks.push(Risk { kind, location: Location::new(file.path().clone(), line), evidence, is_removal, symbol });
        }
    }
    risks.sort_by_key(|risk| (risk.location.line, risk.kind));
    Ok(risks)
}

/// The line after a deletion, or the one before it if the symbol ended there.
fn place_on_head(head: &Index, file: FileId, impact: &FileImpact, hunk: &Hunk) -> u32 {
    let is_changed = |line| impact.changed.contains(&SymbolId { file, symbol: head.facts(file).symbol_at_line(line) });
    let before = hunk.new.start.saturating_sub(1).max(1);
    if is_changed(hunk.new.start) || !hunk.new.is_empty() { hunk.new.start } else { before }
}

struct Sign {
    kind: RiskKind,
    line: u32,
    evidence: Option<String>,
    is_removal: bool,
}

/// The inner error says why the file could not be parsed.
fn signs_on(
    index: &Index,
    file: FileId,
    mut lines: Vec<Range<u32>>,
) -> Result<Result<Vec<Sign>, Unreadable>, RepoError> {
    lines.retain(|range| !range.is_empty());
    if lines.is_empty() {
        return Ok(Ok(Vec::new()));
    }
    if let Some(cause) = index.unreadable(file) {
        return Ok(Err(cause));
    }
    let facts = index.facts(file);
    let details = match index.details(file)? {
        Ok(details) => details,
        Err(cause) => return Ok(Err(cause)),
    };
    let mut signs = Vec::new();
    let mut known: FxHashMap<&str, String> = FxHashMap::default();
    for term in &details.terms {
        let Some(line) = term.first_line_among(&lines) else { continue };
        let mut note = |kind, evidence: Option<&str>| {
            signs.push(Sign { kind, line, evidence: evidence.map(str::to_owned), is_removal: false });
        };
        for kind in kinds_of(term, known.entry(&term.text).or_insert_with(|| origin(index, file, &term.text))) {
            note(kind, Some(term.text.as_str()).filter(|_| term.kind != TermKind::Sql));
        }
        // Use the enclosing function's name too: any change inside `check_password` concerns passwords.
        let around = facts.symbol_at_line(line);
        if matches!(facts.symbol(around).kind, SymbolKind::Function | SymbolKind::Method) {
            kinds_by_word(facts.label(around)).for_each(|kind| note(kind, Some(facts.label(around))));
        }
    }
    Ok(Ok(signs))
}

/// Qualifies a name with the external module that it was imported from, such as `os.path.join` for `join`.
fn origin(index: &Index, file: FileId, written: &str) -> String {
    let (facts, first) = (index.facts(file), written.split(['.', ':']).next().unwrap_or_default());
    let import =
        facts.imports.iter().find(|import| import.binding == Binding::Name && facts.label(import.symbol) == first);
    match import
        .map(|import| (facts.text(import.module), import))
        .filter(|(module, _)| !module.is_empty() && index.resolve(file, module).is_none())
    {
        Some((module, import)) if import.members.is_empty() || module.ends_with(first) => {
            format!("{module}{}", &written[first.len()..])
        }
        Some((module, _)) => format!("{module}.{written}"),
        None => written.to_owned(),
    }
}

fn kinds_by_word(text: &str) -> impl Iterator<Item = RiskKind> {
    let words = lowercase_words(text);
    let has = move |wanted| is_among(&words, wanted);
    WORDS.iter().filter(move |(kind, own)| has(own) || has(library_names(*kind))).map(|(kind, _)| *kind)
}

fn library_names(kind: RiskKind) -> &'static [&'static str] {
    match kind {
        RiskKind::Auth => CONVENTIONS.auth_names,
        RiskKind::Crypto => CONVENTIONS.crypto_names,
        RiskKind::Payment | RiskKind::Sql | RiskKind::File => &[],
    }
}

fn kinds_of(term: &Term, origin: &str) -> Vec<RiskKind> {
    match term.kind {
        TermKind::Sql => vec![RiskKind::Sql],
        TermKind::Other => Vec::new(),
        TermKind::Name => kinds_by_word(origin).collect(),
        TermKind::Call { .. } if origin.len() > LONGEST_CALLEE => Vec::new(),
        TermKind::Call { is_computed } => kinds_by_word(origin)
            .chain((is_computed && FILE_CALL.is_match(origin.as_bytes())).then_some(RiskKind::File))
            .collect(),
    }
}
