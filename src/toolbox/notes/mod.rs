//! Notes on whatever would make a right answer misleading.

mod dates;
mod inputs;
mod results;

pub use inputs::on_inputs;
pub use results::on_rows;
