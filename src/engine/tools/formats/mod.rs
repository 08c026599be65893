//! Report formats that several tools write.
