use retry_core::retry;

#[derive(Debug)]
pub struct Request {
    body: String,
}

#[retry]
pub fn send(request: Request) -> Option<String> {
    println!("{request:?}");
    Some(request.body)
}

fn main() {}
