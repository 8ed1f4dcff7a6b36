use retry_core::retry;

#[retry]
pub async fn write(table: &mut csv::Writer<Vec<u8>>) -> csv::Result<()> {
    table.write_record(["a"])
}

fn main() {}
