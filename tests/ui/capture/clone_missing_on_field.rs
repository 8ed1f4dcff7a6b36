use retry_core::retry;

struct Ticket;

#[retry]
async fn fetch(order: (u32, Ticket)) -> Result<(), String> {
    std::hint::black_box(order.1);
    Ok(())
}

fn main() {
    let _ = fetch((1, Ticket));
}
