//! Installs the dependencies of one side.
