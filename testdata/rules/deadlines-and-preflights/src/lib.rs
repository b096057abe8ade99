pub mod deadlines;
pub mod preflights;
pub mod shared_locks;
