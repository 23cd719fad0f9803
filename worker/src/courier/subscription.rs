//! A target's hints, from a consumer that is made again whenever it is lost.

use futures::StreamExt;
use hookline_dispatch::{Dispatch, Hint};
use hookline_runtime::warn_seldom;
use std::{pin::pin, time::Duration};
use tokio::{sync::mpsc, time::sleep};

/// Never returns. Hints that the courier has no time for are dropped.
pub async fn run(dispatch: Dispatch, target: String, courier: mpsc::Sender<Vec<Hint>>) {
    let receive = async || {
        let mut messages = pin!(dispatch.subscribe(&target).await?);
        while let Some(hints) = messages.next().await {
            let _ = courier.try_send(hints?);
        }
        anyhow::Ok(())
    };
    loop {
        while !dispatch.is_connected() {
            sleep(Duration::from_millis(50)).await;
        }
        if let Err(error) = receive().await {
            warn_seldom!(target, error = format!("{error:#}"), "nats.consumer_lost");
        }
        sleep(Duration::from_millis(500)).await;
    }
}
