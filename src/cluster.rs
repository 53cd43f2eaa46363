//! The only code that talks to the API server.

mod access;
mod api;
mod delete;
mod discovery;
mod list;
mod pace;
mod protobuf;
mod reads;
mod state;
mod status;
mod stop;
mod transport;
mod write;

pub use access::Permission;
pub use api::{Api, Limits};
pub use delete::{Deletion, Removal, finalizers};
pub use reads::Reader;
pub use state::{Availability, Counts, State, StateStore};
pub use stop::Stop;
pub use transport::{Identity, Target, root_cause};
pub use write::Created;
