use retry_core::retry;

#[retry]
async fn fetch<R>(source: &mut std::io::BufReader<R>) -> std::io::Result<String>
where
    R: std::io::Read, {
    std::io::read_to_string(source)
}

fn main() {
    let _ = fetch(&mut std::io::BufReader::new(std::io::empty()));
}
