//! Asking the store for a call's key, its cost and its place in the target's pace.

use super::{Delivery, Message, RETRY_LATER_MS};
use hookline_guards::{admission, key::Key};
use hookline_pipeline::{Call, Hold};
use hookline_store::{Admission, AdmissionRequest, Permit, Report, SkipReason, Verdict};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep_until};

pub struct Admitted {
    pub admission: Admission,
    pub start: Instant,
}

impl Delivery {
    /// `None` if the call needs none of those, and so no round trip.
    pub(super) fn admission_request(&self, call: &Call, key: &Key) -> Option<AdmissionRequest> {
        admission::request(
            self.endpoint.target(),
            &self.parcel,
            call,
            key,
            self.lease.fence,
        )
    }

    /// Waits for the call's start time, and says whether its cost was reserved just now.
    pub(super) async fn admit(
        &mut self,
        request: AdmissionRequest,
        call: &Call,
    ) -> Result<bool, Report> {
        let (reply, admitted) = oneshot::channel();
        self.progress.asked_admission = true;
        let _ = self.courier.send(Message::Admit(request, reply));
        let later = Admitted {
            admission: Admission::Later,
            start: Instant::now(),
        };
        let Admitted { admission, start } = admitted.await.unwrap_or(later);
        let permit = self.permit(admission, call).await?;
        if let Some(allowed) = admission::allowed_lateness(self.endpoint.target()) {
            sleep_until(start).await;
            if start.elapsed() > allowed {
                return Err(Report {
                    refund: permit.reserved,
                    ..self.report()
                });
            }
        }
        Ok(permit.reserved)
    }

    /// The report of a delivery that is not admitted.
    pub(super) async fn permit(&self, admission: Admission, call: &Call) -> Result<Permit, Report> {
        match admission {
            Admission::Go(permit) => Ok(permit),
            Admission::Repeat => Err(self.skip(SkipReason::Repeat)),
            Admission::NeedsApproval => Err(self.hold(call, &Hold::KeyInDoubt).await),
            Admission::OverBudget => Err(Report {
                verdict: Verdict::OverBudget,
                cost: call.cost,
                ..self.report()
            }),
            Admission::Later => Err(Report {
                delay_ms: Some(RETRY_LATER_MS),
                ..self.report()
            }),
        }
    }
}
