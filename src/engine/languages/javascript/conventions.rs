//! The naming conventions of JavaScript projects.

use crate::engine::languages::conventions::{
    Caching, Conventions, ForeignCode, KnownLibraries, LayoutInputs, Methods, ProjectFiles, TestCode, TestPaths,
    Vocabulary,
};

#[rustfmt::skip]
pub(super) static CONVENTIONS: Conventions = Conventions {
    test_paths: Some(TestPaths {
        test_folders: &["__tests__", "__mocks__", "__snapshots__", "cypress", "test-d"],
        production_roots: &[],
        test_stems: &[],
        test_stem_prefixes: &[],
        test_stem_suffixes: &[".test", "-test", ".spec", "-spec", ".cy", ".test-d", ".spec-d", ".tst"],
        test_stem_infixes: &[".test.", ".spec."],
        unparsed_test_suffixes: &[],
        step_folders: &["step_definitions/"],
    }),
    test_variables: None,
    test_code: Some(TestCode {
        data_provider_marks: &[],
        assertion_words: &[],
        snapshot_patterns: &[r"\bassert\.snapshot"],
        dotted_class_extensions: &[],
    }),
    tags: None,
    documents: None,
    project_files: Some(ProjectFiles {
        dependency_files: &[
            "package.json", "package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "pnpm-workspace.yaml",
            ".npmrc", ".nvmrc", ".yarnrc.yml",
        ],
        dependency_extensions: &[],
        tool_settings: &[
            "jest.config", "vitest.config", "vitest.workspace", "vite.config", "playwright.config", ".mocharc",
            "tsconfig", "jsconfig", "babel.config", ".babelrc",
        ],
        tool_folders: &[],
        script_files: &["package.json"],
    }),
    dependency_lists: None,
    layout_inputs: Some(LayoutInputs {
        layout_extensions: &["json", "opts"],
        layout_name_infixes: &[".config."],
    }),
    foreign_code: Some(ForeignCode {
        vendor_folders: &["node_modules"],
        generator_input_extensions: &[],
        embedding_extensions: &["vue", "svelte", "astro", "mdx", "coffee"],
    }),
    modules: None,
    libraries: Some(KnownLibraries {
        database_modules: &[
            "@prisma", "knex", "sequelize", "typeorm", "@nestjs/typeorm", "mongoose", "mongodb", "drizzle-orm",
            "kysely", "pg", "mysql", "better-sqlite3",
        ],
        listener_registrars: &[],
        server_starters: &["listen"],
        route_lookalikes: &["msw", "nock", "miragejs", "jquery", "pretender", "page", "@angular"],
        description_servers: &[
            "express-openapi-validator", "openapi-backend", "fastify-openapi-glue", "@oas-tools/core", "swagger-tools",
            "exegesis",
        ],
        auth_names: &["jsonwebtoken", "passport"],
        crypto_names: &[],
        file_call_patterns: &[r"(?:node:)?(?:fs|fs/promises)(?:\.promises)?\.\w+", r"(?:node:)?path\.(?:join|resolve)"],
        file_methods: &["sendFile"],
    }),
    methods: Some(Methods {
        constructors: &["constructor"],
        common_methods: &[
            "map", "forEach", "push", "includes", "slice", "has", "then", "catch", "send", "status", "on", "emit",
            "log", "warn", "toString", "test", "match", "parse",
        ],
        middleware_methods: &["use", "canActivate", "intercept", "transform", "catch", "handle"],
        callback_owners: &[],
        callbacks: &[],
        writing_callbacks: &[],
        callback_marks: &[],
    }),
    caching: Some(Caching {
        cache_name_patterns: &[],
        cache_code_patterns: &[r"\.set\("],
        store_if_absent: &["??=", "||="],
        store_methods: &["set", "add"],
        lookup_methods: &["get", "has"],
        unset_patterns: &[r"===?\s*null", r"===?\s*undefined"],
    }),
    vocabulary: Some(Vocabulary {
        reserved_name_prefixes: &[],
        conversion_prefixes: &[],
        export_lists: &[],
        literal_names: &["null", "undefined", "true", "false"],
        generator_keywords: &["yield"],
        declaration_keywords: &["let", "const", "var"],
        comment_starts: &[],
        self_names: &["this"],
        bound_functions: &[],
        null_check_patterns: &["[=!]= *null", "[=!]= *undefined", r"\?\."],
    }),
};
