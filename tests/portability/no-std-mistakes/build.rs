fn main() {
    retry_core::sleep(std::time::Duration::ZERO);
}
