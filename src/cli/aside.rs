//! Work that must go on while the main thread is busy planning: hearing signals, and answering probes.

use std::io;

/// Calls `start` and then runs what it returns, both within a runtime on another thread.
pub fn spawn<F: Future<Output = ()> + Send + 'static>(start: impl FnOnce() -> io::Result<F>) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let work = {
        let _within = runtime.enter();
        start()
    };
    match work {
        Ok(work) => std::thread::Builder::new().spawn(move || runtime.block_on(work)).map(drop),
        Err(error) => {
            runtime.shutdown_background();
            Err(error)
        }
    }
}
