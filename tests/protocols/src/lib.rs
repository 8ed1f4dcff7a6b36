//! The gRPC service that the tests in `tests/grpc` call.

#[derive(Clone, PartialEq, prost::Message)]
pub struct Position {
    #[prost(uint64, tag = "1")]
    pub index: u64,
}

#[derive(Clone, PartialEq, prost::Message)]
pub struct Entry {
    #[prost(uint64, tag = "1")]
    pub index: u64,
}

include!(concat!(env!("OUT_DIR"), "/journal.Journal.rs"));
