//! What Sprag posts on a pull request.
