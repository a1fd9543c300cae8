//! What the control room sees and does.

mod attention;
mod change_alert;
mod change_checks;
pub mod changes;
mod fleet;
pub mod implied_changes;
pub mod input_health;
pub mod renumbering;

use crate::access::Roles;
use crate::http::Route;

pub fn routes() -> [Route; 3] {
    [
        Route::new(
            "GET /api/attention/",
            "What needs attention, most urgent first",
            attention::list,
        ),
        Route::new(
            "GET /api/fleet/",
            "Each vehicle that is being heard from, and why it is on its trip",
            fleet::list,
        )
        .query(["vehicle_id"]),
        Route::new(
            "GET /api/input-health/",
            "What has been refused, from whom, and why",
            input_health::show,
        ),
    ]
    .map(|route| route.open_to(Roles::STAFF))
}
