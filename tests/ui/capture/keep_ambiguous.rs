use retry_core::retry;

macro_rules! define {
    ($name:ident) => {
        #[retry(keep(count))]
        pub fn add(mut count: u32, mut $name: u32) -> Option<u32> {
            count += 1;
            $name += 1;
            Some(count + $name)
        }
    };
}
define!(count);

fn main() {}
