//! Smith. A Bundle controls its resources, and each resource names those that it depends on as further owners,
//! so the ordinary order of owners is already the reverse dependency order.

use super::{Ecosystem, Profile, Teardown};

pub static ECOSYSTEM: Ecosystem = Ecosystem {
    profiles: &[Profile { teardown: Teardown::Foreground, ..Profile::of("Bundle.smith.atlassian.com") }],
    ..Ecosystem::PLAIN
};
