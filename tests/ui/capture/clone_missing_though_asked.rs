use retry_core::retry;

pub struct Ticket;

#[retry(clone(ticket))]
pub fn fetch(ticket: Ticket) -> Option<Ticket> {
    Some(ticket)
}

fn main() {}
