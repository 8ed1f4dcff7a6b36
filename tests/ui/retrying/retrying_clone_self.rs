use retry_core::retrying;

#[derive(Clone)]
pub struct Counter(u32);

impl Counter {
    pub fn increment(&mut self) -> Option<()> {
        retrying!(clone(self), || Some(self.0 += 1))
    }
}

fn main() {}
