use retry_core::retry;

#[retry]
pub fn fetch(name: impl std::fmt::Display + Send + 'static) -> std::thread::Result<String> {
    std::thread::spawn(move || name.to_string()).join()
}

fn main() {}
