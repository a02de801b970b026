//! Asks a key's issuer whether the key still works. This is the only module that can open a connection.
//!
//! | Part | Job |
//! |---|---|
//! | `run` | Chooses the keys, has them sent, and notes the answers |
//! | `checks` | The data in `rules/checks/`: one request for each kind of key, and what each reply means |
//! | `choose` | Whether a value may be sent at all, and where |
//! | `doubts` | Why what is sent may not be the key, so that its refusal proves nothing |
//! | `request`, `aws` | A check and a key, as the request to send |
//! | `reply` | What came back, as live, dead or unknown |
//! | `https` | The client |
//! | `ask` | Takes the keys in turn, politely, and weighs a refusal |
//!
//! A wrong "dead" makes a user leave a working key alone. So whatever is not the issuer's own word is "unknown".

mod ask;
mod aws;
mod checks;
mod choose;
mod doubts;
mod https;
mod reply;
mod request;
mod run;

pub use run::{VerifyOptions, plan_checks};
