//! How many requests are under way, and how often one starts.

use std::{cell::Cell, time::Duration};

use tokio::{
    sync::{Semaphore, SemaphorePermit},
    time::{Instant, sleep_until},
};

/// One burst of refusals halves the window once.
const QUIET: Duration = Duration::from_millis(500);

/// The window halves when the server pushes back, and grows by one for each window of answers.
pub struct Pace {
    slots: Semaphore,
    most: usize,
    window: Cell<usize>,
    /// Slots to take out of use as they come back.
    debt: Cell<usize>,
    answered: Cell<usize>,
    halved: Cell<Option<Instant>>,
    interval: Option<Duration>,
    next_start: tokio::sync::Mutex<Instant>,
}

pub struct Slot<'p>(&'p Pace, Option<SemaphorePermit<'p>>);

impl Pace {
    pub fn new(concurrency: usize, qps: Option<f64>) -> Self {
        Self {
            slots: Semaphore::new(concurrency),
            most: concurrency,
            window: Cell::new(concurrency),
            debt: Cell::new(0),
            answered: Cell::new(0),
            halved: Cell::new(None),
            interval: qps.map(|qps| Duration::from_secs_f64(1.0 / qps)),
            next_start: Instant::now().into(),
        }
    }

    pub async fn admit(&self) -> Slot<'_> {
        let slot = Slot(self, self.slots.acquire().await.ok());
        if let Some(interval) = self.interval {
            let mut next_start = self.next_start.lock().await;
            let start = Instant::now().max(*next_start);
            sleep_until(start).await;
            *next_start = start + interval;
        }
        slot
    }

    pub fn pushed_back(&self) {
        if self.halved.get().is_none_or(|at| at.elapsed() > QUIET) {
            let cut = self.window.get() / 2;
            self.window.update(|window| window - cut);
            self.debt.update(|debt| debt + cut - self.slots.forget_permits(cut));
            self.halved.set(Some(Instant::now()));
            self.answered.set(0);
        }
    }

    pub fn answered(&self) {
        self.answered.update(|count| count + 1);
        if self.window.get() < self.most && self.answered.get() >= self.window.get() {
            self.answered.set(0);
            self.window.update(|window| window + 1);
            match self.debt.get() {
                0 => self.slots.add_permits(1),
                debt => self.debt.set(debt - 1),
            }
        }
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        if self.0.debt.get() > 0
            && let Some(permit) = self.1.take()
        {
            self.0.debt.update(|debt| debt - 1);
            permit.forget();
        }
    }
}
