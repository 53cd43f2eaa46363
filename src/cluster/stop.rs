//! The request to stop, as a signal gives it.

use tokio::sync::watch;

#[derive(Clone, Default)]
pub struct Stop(watch::Sender<bool>);

impl Stop {
    pub fn request(&self) {
        self.0.send_replace(true);
    }

    pub fn is_requested(&self) -> bool {
        *self.0.borrow()
    }

    pub async fn requested(&self) {
        // It holds the sender itself, so the wait cannot fail.
        let _ = self.0.subscribe().wait_for(|requested| *requested).await;
    }
}
