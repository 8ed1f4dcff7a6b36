use retry_core::retry;

struct Ticket;

#[retry]
fn fetch(ticket: Ticket) -> Result<(), String> {
    std::hint::black_box(ticket);
    Ok(())
}

fn main() {
    let _ = fetch(Ticket);
}
