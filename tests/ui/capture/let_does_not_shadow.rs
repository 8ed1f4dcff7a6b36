use retry_core::retry;

macro_rules! define {
    ($name:ident) => {
        #[retry]
        pub fn add(mut $name: u32) -> impl Future<Output = Option<u32>> {
            let step = 1;
            async move {
                $name += step;
                Some($name)
            }
        }
    };
}
define!(step);

fn main() {}
