use retry_core::retry;

#[retry]
pub fn fetch(mut socket: &std::net::TcpStream) -> std::io::Result<u64> {
    std::io::copy(&mut socket, &mut std::io::sink())
}

fn main() {}
