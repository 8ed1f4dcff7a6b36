use retry_core::retry;

pub struct Batch {
    pending: Vec<u32>,
}

impl Batch {
    #[retry]
    pub fn flush(&mut self, send: fn(Vec<u32>) -> Option<()>) -> Option<()> {
        let Self { pending } = self;
        send(pending.drain(..).collect())
    }
}

fn main() {}
