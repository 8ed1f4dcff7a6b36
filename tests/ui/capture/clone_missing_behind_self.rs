use retry_core::retry;

pub struct Queue(Vec<u8>);

impl Queue {
    #[retry(clone(self))]
    pub fn pop(&mut self) -> Option<u8> {
        self.0.pop()
    }
}

fn main() {}
