use retry_core::retry;

#[retry(clone(request))]
pub async fn send(request: reqwest::RequestBuilder) -> reqwest::Result<reqwest::Response> {
    request.send().await
}

fn main() {}
