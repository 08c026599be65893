//! The naming conventions of Rust projects. Each list is described in [`Conventions`].

use crate::engine::languages::conventions::{
    Conventions, KnownLibraries, LayoutInputs, Methods, Modules, ProjectFiles, TestPaths, Vocabulary,
};

#[rustfmt::skip]
pub(super) static CONVENTIONS: Conventions = Conventions {
    test_paths: Some(TestPaths {
        test_folders: &[],
        production_roots: &[],
        test_stems: &[],
        test_stem_prefixes: &[],
        test_stem_suffixes: &["_tests"],
        test_stem_infixes: &[],
        unparsed_test_suffixes: &[],
        step_folders: &[],
    }),
    test_variables: None,
    test_code: None,
    tags: None,
    documents: None,
    project_files: Some(ProjectFiles {
        dependency_files: &["cargo.toml", "rust-toolchain.toml"],
        dependency_extensions: &[],
        tool_settings: &[],
        tool_folders: &[],
        script_files: &[],
    }),
    dependency_lists: None,
    layout_inputs: Some(LayoutInputs {
        layout_extensions: &["toml"],
        layout_name_infixes: &[],
    }),
    foreign_code: None,
    modules: Some(Modules {
        folder_module_extensions: &[],
        package_root_files: &["lib.rs"],
        settings_code_extensions: &[],
    }),
    libraries: Some(KnownLibraries {
        database_modules: &["sqlx", "diesel", "sea_orm"],
        listener_registrars: &[],
        server_starters: &[],
        route_lookalikes: &[],
        description_servers: &[],
        auth_names: &[],
        crypto_names: &[],
        file_call_patterns: &[r"(?:\w+::)*(?:fs::\w+|File::(?:open|create))"],
        file_methods: &[],
    }),
    methods: Some(Methods {
        constructors: &[],
        common_methods: &[
            "new", "from", "into", "clone", "iter", "len", "is_empty", "unwrap", "to_string", "as_str", "collect",
            "next",
        ],
        middleware_methods: &["call", "from_request"],
        callback_owners: &[],
        callbacks: &[],
        writing_callbacks: &[],
        callback_marks: &[],
    }),
    caching: None,
    vocabulary: Some(Vocabulary {
        reserved_name_prefixes: &[],
        conversion_prefixes: &["as_", "into"],
        export_lists: &[],
        literal_names: &[],
        generator_keywords: &[],
        declaration_keywords: &["let"],
        comment_starts: &[],
        self_names: &["self"],
        bound_functions: &[],
        null_check_patterns: &[],
    }),
};
