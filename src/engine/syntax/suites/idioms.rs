//! The names and node kinds from which Sprag infers what a test, or the code under test, does.

use crate::engine::syntax::lists::word_lists;

word_lists! {
    /// One language's idioms. A list is empty where the language has nothing of the kind.
    Idioms {
        /// The names by which a method refers to its own object or class, such as `self`, `this` and `cls`.
        own_object_names,
        /// The `own_object_names` that refer to the instance.
        instance_names,
        /// The `own_object_names` that a method declares as its first parameter.
        receiver_parameters,
        /// The `receiver_parameters` that refer to the instance.
        instance_parameters,
        /// Objects whose members last from one test to the next.
        global_objects,
        /// How a missing value is written.
        null_names,
        /// Literals that every assertion treats as true.
        true_literals,
        /// Built-in functions that have no branches of their own worth testing.
        plain_builtins,
        /// Methods of the usual containers, strings, loggers and test handles, which check nothing.
        harmless_methods,
        /// Names of language features that inspect a value without running any of the repository's code.
        probes,
        /// Methods that build a value, though their names do not begin with a word such as `create`.
        factory_methods,
        /// Names whose meaning depends on the file that they are in.
        file_dependent_names,
        /// Functions that read local variables by their names.
        reflection_names,
        /// Hooks that create members dynamically.
        dynamic_member_hooks,
        /// Libraries that generate members which the source does not show.
        member_generators,
        /// Keywords that define the following name, where a use in the same file would look the same.
        definition_keywords,
        /// Operators that take a reference to a variable, through which other code can change it.
        reference_signs,
        /// Text that shows that some variable may be changed through a reference.
        mutability_words,
        /// Suffixes which show that a name in a script is a file's name, not a test's.
        module_suffixes,
        /// Names of test libraries. Using one gives no information about which code a test covers.
        test_libraries,
        /// Names with which the assertions of test libraries begin.
        assertion_roots,
        /// Assertions that accept only the boolean true.
        strict_truth_assertions,
        /// Calls that expect the code inside them to fail.
        failure_assertions,
        /// Words of an assertion that only makes sure that the setup has worked.
        setup_check_words,
        /// Assertions that a type checker evaluates.
        type_assertions,
        /// Objects whose members are marks, as in `pytest.mark.slow`.
        mark_namespaces,
        /// Names that make a test depend on where it runs.
        condition_names,
        /// Parts of a file's name that restrict it to one platform.
        platform_suffixes,
        /// Text in a file's first comments that decides where it runs.
        environment_pragmas,
        /// Names that show that a test draws random inputs.
        random_names,
        /// Decorators that give a test random inputs.
        random_marks,
        /// Names that show that a test is about time, memory or concurrency.
        resource_names,
        /// Word stems that identify snapshot tools, which store expected data under a test's name.
        snapshot_words,
        /// Stems of ordinary words that begin with one of the `snapshot_words`.
        not_snapshot_words,
        /// Names through which code learns the running test's name.
        test_name_readers,
        /// Dotted paths through which code learns the running test's name.
        test_name_paths,
        /// Modules and classes of regular expressions.
        regex_modules,
        /// Methods of strings that take a regular expression.
        regex_methods,
        /// Functions and methods that read a file.
        file_readers,
        /// Functions that read a file, where a method of the same name may do anything.
        file_reader_functions,
        /// Prefixes of comments that embed a file in the following declaration.
        embed_directives,
        /// Node kinds of regular expression literals.
        regex_kinds,
        /// Node kinds of collection literals.
        collection_kinds,
        /// Node kinds of sequence literals, which count as true when they have an element.
        sequence_kinds,
        /// The `sequence_kinds` that a strict assertion does not accept as a boolean.
        array_kinds,
        /// Node kinds that spread one collection's elements into another.
        spread_kinds,
        /// Substrings that identify the node kinds of strings.
        string_kind_parts,
        /// Suffixes of the node kinds that hold the text of embedded markup.
        markup_text_suffixes,
        /// Prefixes of the node kinds that define a class.
        class_kind_prefixes,
        /// Node kinds that match `class_kind_prefixes`, but only refer to a class.
        class_reference_kinds,
        /// Prefixes of the node kinds that define any type with members, named or anonymous.
        type_kind_prefixes,
        /// Prefixes of the node kinds that catch an error.
        try_kind_prefixes,
        /// Node kinds that match `try_kind_prefixes`, but propagate the error.
        propagation_kinds,
        /// Node kinds that run a block inside a context manager.
        context_kinds,
        /// Node kinds of conditional statements.
        if_kinds,
        /// Node kinds that delete a variable or an element.
        delete_kinds,
        /// Node kinds that let a function assign to a global variable.
        global_kinds,
        /// Node kinds that start concurrent work.
        concurrency_kinds,
    }
}
