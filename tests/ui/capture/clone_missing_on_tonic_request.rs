use retry_core::retry;

#[retry]
pub async fn forward(request: tonic::Request<String>) -> Option<String> {
    Some(request.into_inner())
}

fn main() {}
