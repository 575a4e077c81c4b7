//! The passes from one term graph to another. `passes` puts them in order.

mod batch;
mod collapse;
mod curvature;
mod partials;
mod spread;
mod subsample;
mod template;
mod triangles;

pub use batch::{GROUP, Stratum};
pub use collapse::collapse_normals;
pub use curvature::{Blocks, By, block_size, hold_all_but, weigh_blocks, weigh_hessian};
pub use spread::spread_terms;
pub use subsample::subsample;
