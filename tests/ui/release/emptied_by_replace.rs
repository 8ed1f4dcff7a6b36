use retry_core::retry;

pub struct Batch {
    pending: Vec<u32>,
}

impl Batch {
    #[retry]
    pub async fn flush(&mut self, send: fn(Vec<u32>) -> Option<()>) -> Option<()> {
        send(std::mem::replace(&mut self.pending, Vec::new()))
    }
}

fn main() {}
