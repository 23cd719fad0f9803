//! Routes that each name the permission that they need. None can be added without one.
//!
//! Within a route, the actor's sight decides how much of a payload is shown.

use crate::{Admin, actor::Actor, error::Result};
use axum::extract::{Request, State};
use axum::middleware::{self, Next};
use axum::{Extension, Router, response::Response, routing::MethodRouter};
use hookline_access::Permission;

#[derive(Default)]
pub struct Routes(Router<Admin>);

impl Routes {
    pub fn needing(self, permission: Permission, path: &str, handler: MethodRouter<Admin>) -> Self {
        let check = middleware::from_fn_with_state(permission, enforce);
        Self(self.0.route(path, handler.route_layer(check)))
    }

    /// Each request to it must carry its [`Actor`].
    pub fn into_router(self) -> Router<Admin> {
        self.0
    }
}

async fn enforce(
    State(permission): State<Permission>,
    Extension(actor): Extension<Actor>,
    request: Request,
    next: Next,
) -> Result<Response> {
    actor.require(permission)?;
    Ok(next.run(request).await)
}
