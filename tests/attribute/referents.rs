//! `clone(..)` on a unique reference restores what that points to.

use crate::common::*;
use std::pin::Pin;

#[derive(Clone)]
struct Queue(Vec<u8>);

fn drain(queue: &mut Queue, calls: &Calls) -> Option<usize> {
    let count = queue.0.drain(..).count();
    calls.fail(1).ok().map(|_| count)
}

#[sync_and_async]
async fn self_is_restored(_: &FakeClock) {
    #[derive(Clone)]
    struct Sender(Queue);
    impl Sender {
        #[retry(clone(self))]
        async fn flush(&mut self, calls: &Calls) -> Option<usize> {
            drain(&mut self.0, calls)
        }

        #[retry(clone(self))]
        async fn pinned(self: Pin<&mut Self>, calls: &Calls) -> Option<usize> {
            drain(&mut self.get_mut().0, calls)
        }
    }
    let [mut one, mut other] = [(); 2].map(|()| Sender(Queue(vec![1, 2])));
    assert_eq!(one.flush(&Calls::new()).await, Some(2));
    assert_eq!(Pin::new(&mut other).pinned(&Calls::new()).await, Some(2));
    assert_eq!((one.0.0.len(), other.0.0.len()), (0, 0));
}

#[tokio::test(start_paused = true)]
async fn self_is_restored_under_async_trait() {
    #[async_trait::async_trait]
    trait Flush {
        async fn flush(&mut self, calls: &Calls) -> Option<usize>;
    }
    #[async_trait::async_trait]
    impl Flush for Queue {
        #[retry(clone(self))]
        async fn flush(&mut self, calls: &Calls) -> Option<usize> {
            drain(self, calls)
        }
    }
    assert_eq!(Queue(vec![1, 2]).flush(&Calls::new()).await, Some(2));
}

#[sync_and_async]
async fn options_pins_and_slices_are_written_once(_: &FakeClock) {
    #[retry(clone(optional, absent, pinned, slice))]
    async fn write(
        (optional, absent): (Option<&mut Vec<u8>>, Option<&mut [u8]>),
        mut pinned: Pin<&mut Vec<u8>>,
        slice: &mut [u8],
        calls: &Calls,
    ) -> Result<u32, u32> {
        optional.unwrap().push(absent.is_none().into());
        pinned.push(2);
        slice[0] ^= 3;
        calls.fail(1)
    }
    let (mut optional, mut pinned, mut slice) = (vec![0], vec![0], [0]);
    let reply =
        write((Some(&mut optional), None), Pin::new(&mut pinned), &mut slice, &Calls::new()).await;
    assert_eq!((reply, optional, pinned, slice), (Ok(2), vec![0, 1], vec![0, 2], [3]));
}

/// The fixes for `ui/release/emptied_*` and `ui/retrying/retrying_clone_self.rs`.
#[sync_and_async]
async fn an_emptied_collection_is_restored_by_clone_and_left_by_keep(_: &FakeClock) {
    #[derive(Clone)]
    struct Batch {
        pending: Vec<u32>,
    }
    impl Batch {
        #[retry(clone(self))]
        async fn flush(&mut self, calls: &Calls) -> Option<Vec<u32>> {
            let batch = std::mem::take(&mut self.pending);
            calls.fail(1).ok().and(Some(batch))
        }
    }
    #[retry(keep(pending))]
    async fn send_next(pending: &mut Vec<u32>, calls: &Calls) -> Option<Vec<u32>> {
        let batch = pending.drain(..1).collect();
        calls.fail(1).ok().and(Some(batch))
    }
    let [mut restored, mut kept] = [(); 2].map(|()| Batch { pending: vec![1, 2] });
    assert_eq!(restored.flush(&Calls::new()).await, Some(vec![1, 2]));
    assert_eq!(send_next(&mut kept.pending, &Calls::new()).await, Some(vec![2]));
    assert_eq!((restored.pending, kept.pending), (vec![], vec![]));
}
