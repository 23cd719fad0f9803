//! The admin API and web console.

use hookline_runtime::Context;

/// Everything on the admin port. Nothing answers without `token`.
pub fn router(_context: Context, _token: &str) -> axum::Router {
    axum::Router::new()
}
