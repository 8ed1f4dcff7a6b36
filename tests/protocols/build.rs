//! Generates the client and the server of a small gRPC service, without protoc.

use tonic_build::manual::{Builder, Method, Service};

fn main() {
    let create_method = |name: &str, route: &str| {
        let method =
            Method::builder().name(name).route_name(route).codec_path("tonic_prost::ProstCodec");
        method.input_type("crate::Position").output_type("crate::Entry")
    };
    let service = Service::builder().name("Journal").package("journal");
    let service = service.method(create_method("get", "Get").build());
    let service = service.method(create_method("follow", "Follow").server_streaming().build());
    Builder::new().compile(&[service.build()]);
}
