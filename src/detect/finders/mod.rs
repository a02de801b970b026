//! Readers for the structures that a regular expression cannot describe well.
//!
//! Each is given a text and a place that the prefilter picked, and returns the stretches that hold a value. A rule
//! names one as its `finder`, and `matching` calls it.
//!
//! Five of them start from a name such as "password", and differ in where they look for its value:
//!
//! | Reader | Where the value is | Example |
//! |---|---|---|
//! | `assignment` | Right after the name | `password = "…"` |
//! | `comparison` | On the other side of an operator | `if password == "…"` |
//! | `pairs` | In another field of the same record | `{"name": "password", "value": "…"}` |
//! | `tables` | Below the name, or further along its row | `user,password` and then `ops,…` |
//! | `insert` | At the same place in a later list | `INSERT INTO t (password) VALUES ('…')` |
//!
//! `declaration`, `expression`, `bounds`, `whole`, `joined` and `lines` hold what they share: what may stand between a variable
//! and its value, which literals a list or a call holds, where a value ends or goes on, and where a printed line really starts.

pub mod assignment;
pub mod bounds;
pub mod command;
pub mod comparison;
pub mod cookie;
pub mod declaration;
pub mod email;
pub mod expression;
pub mod insert;
pub mod joined;
pub mod kubernetes;
pub mod labelled;
pub mod lines;
pub mod pairs;
pub mod private_key;
pub mod seed_phrase;
pub mod tables;
pub mod url;
mod whole;
