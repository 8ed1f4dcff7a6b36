//! The calls that wait for a slot. Every operation takes amortized constant time.

use core::{mem::take, task::Waker};
use std::{collections::VecDeque, vec::Vec};

/// Identifies a waiter.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Key {
    lane: usize,
    id: u64,
}

#[derive(Default)]
pub(super) struct Queue {
    /// Retries, and then first attempts.
    lanes: [Lane; 2],
    /// To be woken once the lock is released.
    woken: Vec<Waker>,
}

#[derive(Default)]
struct Lane {
    /// `None` is a waiter that has left. The first entry is never `None`.
    wakers: VecDeque<Option<Waker>>,
    first_id: u64,
}

impl Queue {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.lanes.iter().all(|lane| lane.wakers.is_empty())
    }

    /// Stores `waker`, in a new entry if `key` has none. Returns how many entries precede it.
    pub(super) fn register(
        &mut self,
        key: &mut Option<Key>,
        is_retry: bool,
        waker: &Waker,
    ) -> usize {
        let lane_index = usize::from(!is_retry);
        let preceding_count = if is_retry { 0 } else { self.lanes[0].wakers.len() };
        let lane = &mut self.lanes[lane_index];
        let index = key.and_then(|key| lane.get_index(key)).unwrap_or_else(|| {
            lane.wakers.push_back(None);
            lane.wakers.len() - 1
        });
        lane.wakers[index] = Some(waker.clone());
        *key = Some(Key { lane: lane_index, id: lane.first_id + index as u64 });
        preceding_count + index
    }

    /// Returns whether it was the head, in which case the next head is woken.
    pub(super) fn remove(&mut self, key: Key) -> bool {
        let is_first_lane = self.lanes[..key.lane].iter().all(|lane| lane.wakers.is_empty());
        let lane = &mut self.lanes[key.lane];
        let Some(index) = lane.get_index(key) else { return false };
        lane.wakers[index] = None;
        while let Some(None) = lane.wakers.front() {
            lane.wakers.pop_front();
            lane.first_id += 1;
        }
        let was_head = is_first_lane && index == 0;
        if was_head {
            self.wake_head();
        }
        was_head
    }

    pub(super) fn wake_head(&mut self) {
        self.woken.extend(self.lanes.iter().find_map(|lane| lane.wakers.front()?.clone()));
    }

    /// Removes and wakes every waiter, in order.
    pub(super) fn clear(&mut self) {
        for lane in &mut self.lanes {
            lane.first_id += lane.wakers.len() as u64;
            self.woken.extend(lane.wakers.drain(..).flatten());
        }
    }

    #[inline]
    pub(super) fn take_wakers(&mut self) -> Option<Vec<Waker>> {
        (!self.woken.is_empty()).then(|| take(&mut self.woken))
    }
}

impl Lane {
    fn get_index(&self, key: Key) -> Option<usize> {
        key.id.checked_sub(self.first_id).map(|index| index as usize)
    }
}
