use retry_core::retry;

#[retry]
pub fn finish(emit: impl Fn()) -> Option<()> {
    emit();
    drop(emit);
    Some(())
}

fn main() {}
