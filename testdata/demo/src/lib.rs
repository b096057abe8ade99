pub mod credits;
pub mod signup;
mod users;
