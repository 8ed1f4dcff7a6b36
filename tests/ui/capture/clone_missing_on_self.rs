use retry_core::retry;

struct Job;

#[async_trait::async_trait]
trait Run {
    async fn run(self) -> Option<()>;
}

#[async_trait::async_trait]
impl Run for Job {
    #[retry]
    async fn run(self) -> Option<()> {
        std::hint::black_box(self);
        None
    }
}

fn main() {
    let _ = Job.run();
}
