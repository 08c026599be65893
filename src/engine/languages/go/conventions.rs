//! The naming conventions of Go projects.

use crate::engine::languages::conventions::{
    Caching, Conventions, KnownLibraries, LayoutInputs, Methods, Modules, ProjectFiles, Tags, TestPaths, Vocabulary,
};

#[rustfmt::skip]
pub(super) static CONVENTIONS: Conventions = Conventions {
    test_paths: Some(TestPaths {
        test_folders: &["testdata"],
        production_roots: &[],
        test_stems: &[],
        test_stem_prefixes: &[],
        test_stem_suffixes: &["_test"],
        test_stem_infixes: &[],
        unparsed_test_suffixes: &[],
        step_folders: &[],
    }),
    test_variables: None,
    test_code: None,
    tags: Some(Tags {
        tag_prefixes: &[],
        tag_directives: &["go:build"],
    }),
    documents: None,
    project_files: Some(ProjectFiles {
        dependency_files: &["go.mod", "go.sum", "go.work"],
        dependency_extensions: &[],
        tool_settings: &[],
        tool_folders: &[],
        script_files: &[],
    }),
    dependency_lists: None,
    layout_inputs: Some(LayoutInputs {
        layout_extensions: &["mod"],
        layout_name_infixes: &[],
    }),
    foreign_code: None,
    modules: Some(Modules {
        folder_module_extensions: &["go"],
        package_root_files: &[],
        settings_code_extensions: &[],
    }),
    libraries: Some(KnownLibraries {
        database_modules: &["database/sql", "gorm.io", "github.com/jackc/pgx", "github.com/jmoiron/sqlx"],
        listener_registrars: &[],
        server_starters: &["Listen", "Spin", "ListenAndServe"],
        route_lookalikes: &[],
        description_servers: &["oapi-codegen", "ogen-go/ogen", "go-swagger", "go-openapi/runtime"],
        auth_names: &[],
        crypto_names: &[],
        file_call_patterns: &[r"os\.(?:Open\w*|Create|(?:Read|Write)File|Remove\w*)", r"(?:path/)?filepath\.Join"],
        file_methods: &["ServeFile"],
    }),
    methods: Some(Methods {
        constructors: &[],
        common_methods: &[
            "Get", "Set", "Add", "Error", "String", "Close", "Write", "Read", "Lock", "Unlock", "Do", "Next", "Scan",
            "Value", "Len",
        ],
        middleware_methods: &["ServeHTTP"],
        callback_owners: &[],
        callbacks: &[],
        writing_callbacks: &[],
        callback_marks: &[],
    }),
    caching: Some(Caching {
        cache_name_patterns: &[],
        cache_code_patterns: &[],
        store_if_absent: &[".LoadOrStore(", ".Do("],
        store_methods: &[],
        lookup_methods: &[],
        unset_patterns: &[r"===?\s*nil"],
    }),
    vocabulary: Some(Vocabulary {
        reserved_name_prefixes: &[],
        conversion_prefixes: &[],
        export_lists: &[],
        literal_names: &[],
        generator_keywords: &[],
        declaration_keywords: &["var"],
        comment_starts: &[],
        self_names: &[],
        bound_functions: &[],
        null_check_patterns: &["[=!]= *nil"],
    }),
};
