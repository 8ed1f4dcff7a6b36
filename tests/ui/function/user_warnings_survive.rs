use retry_core::retry;

#[retry]
fn fetch(unused_argument: u32, mut never_changed: String, mut overwritten: u32) -> Option<usize> {
    let unused_local = 1;
    overwritten = 1;
    Some(never_changed.len() + overwritten as usize)
}

#[retry]
async fn never_called() -> Option<()> {
    return None;
    Some(())
}

// An error, so that trybuild compares the warnings.
#[deny(unused_must_use)]
fn main() {
    fetch(1, String::new(), 2).ok_or(());
}
