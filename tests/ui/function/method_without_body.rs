use retry_core::retry;

pub trait Source {
    #[retry]
    fn fetch(&self) -> Option<()>;
}

fn main() {}
