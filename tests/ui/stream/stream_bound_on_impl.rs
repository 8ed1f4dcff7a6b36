use retry_core::retry;

pub struct Loader<R>(R);

impl<R: std::io::Read> Loader<R> {
    #[retry]
    pub fn fetch(source: &mut R) -> std::io::Result<usize> {
        source.read(&mut [0])
    }
}

fn main() {}
