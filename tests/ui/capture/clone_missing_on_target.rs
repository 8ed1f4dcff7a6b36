use retry_core::retry;

pub struct Ticket;

#[retry]
pub fn fetch(ticket: impl Into<Ticket>) -> Option<Ticket> {
    Some(ticket.into())
}

fn main() {}
