//! Hands chains to threads, so that no thread waits for a chain's group while
//! there is other work.

use std::collections::{HashMap, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

pub(super) struct Queue<T> {
    state: Mutex<Waitlist<T>>,
    changed: Condvar,
    len: usize,
    group_size: usize,
}

struct Waitlist<T> {
    /// Those that have met go first, so that few are under way at once.
    ready: VecDeque<T>,
    /// By group, each with its number.
    waiting: HashMap<usize, Vec<(usize, T)>>,
    /// How many the threads hold.
    taken: usize,
    is_closed: bool,
}

impl<T> Queue<T> {
    pub fn new(items: impl Iterator<Item = T>, group_size: usize) -> Queue<T> {
        let state = Waitlist {
            ready: items.collect(),
            waiting: HashMap::new(),
            taken: 0,
            is_closed: false,
        };
        Queue {
            len: state.ready.len(),
            state: Mutex::new(state),
            changed: Condvar::new(),
            group_size,
        }
    }

    /// The next item, to be given to [`Queue::wait`] or followed by
    /// [`Queue::done`]. `None` if no more will come.
    pub fn take(&self, stop: &AtomicBool) -> Option<T> {
        let may_come =
            |state: &mut Waitlist<T>| state.ready.is_empty() && state.taken > 0 && !state.is_closed;
        let mut state = self
            .changed
            .wait_while(self.lock(), may_come)
            .unwrap_or_else(PoisonError::into_inner);
        let item = state.ready.pop_front().filter(|_| !stop.load(Relaxed))?;
        state.taken += 1;
        Some(item)
    }

    /// Sets item number `index` aside. The last of its group to come has them
    /// all `meet`, in order, and go on.
    pub fn wait(&self, index: usize, item: T, meet: impl FnOnce(&mut [T])) {
        let mut state = self.lock();
        let group = index / self.group_size;
        let members = state.waiting.entry(group).or_default();
        members.push((index, item));
        if members.len() == self.group_size.min(self.len - group * self.group_size) {
            members.sort_by_key(|(index, _)| *index);
            let mut members: Vec<T> = members.drain(..).map(|(_, item)| item).collect();
            drop(state);
            meet(&mut members);
            state = self.lock();
            for item in members.into_iter().rev() {
                state.ready.push_front(item);
            }
            self.changed.notify_all();
        }
        state.taken -= 1;
    }

    pub fn done(&self) {
        self.lock().taken -= 1;
    }

    /// A guard for each thread. One leaves, or panics, only when the others
    /// need wait no longer.
    pub fn releaser(&self) -> impl Drop {
        struct Releaser<'a, T>(&'a Queue<T>);
        impl<T> Drop for Releaser<'_, T> {
            fn drop(&mut self) {
                self.0.lock().is_closed = true;
                self.0.changed.notify_all();
            }
        }
        Releaser(self)
    }

    fn lock(&self) -> MutexGuard<'_, Waitlist<T>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
