//! `hookline status -A`.

use super::cluster::{self, classify};
use super::print::{self, or_none};
use super::{Exit, Options, proof};
use crate::output::Format;
use anyhow::{Context, Result};
use hookline_access::Rbac;
use hookline_admin::words::number;
use hookline_crds::PipelineSummary;

#[derive(clap::Args)]
#[group(id = "all-pipelines")]
pub struct Args {
    /// List every pipeline that you may see, in all namespaces
    #[arg(short = 'A', long, conflicts_with_all = ["pipeline", "admin_url"])]
    pub all_namespaces: bool,
}

pub async fn run(options: Options) -> Result<()> {
    let pipelines = find(cluster::connect(&options).await?).await?;
    if options.output == Format::Json {
        return print::bytes((print::json(&pipelines) + "\n").as_bytes());
    } else if pipelines.is_empty() {
        eprintln!("There is no pipeline that you may see.");
        return Ok(());
    }
    let head = [
        "NAMESPACE",
        "PIPELINE",
        "BACKLOG",
        "DEAD LETTERS",
        "HELD",
        "TO LOOK AT",
    ];
    print::bytes(print::table(head, pipelines.into_iter().map(row)).as_bytes())
}

/// Whoever may list pipelines needs no operator. Others ask it for those that they have a role for.
async fn find(client: kube::Client) -> Result<Vec<PipelineSummary>> {
    let everywhere = Rbac {
        client: client.clone(),
        namespaces: Vec::new(),
    };
    match everywhere.all_pipelines().await.map_err(classify) {
        Err(error) if Exit::of(&error) == Some(Exit::Refused) => {
            let visible = proof::visible_pipelines(&client).await;
            visible.context("give -n with any namespace in which you have a Hookline role")
        }
        listed => listed,
    }
}

fn row(it: PipelineSummary) -> [String; 6] {
    let count = |count: Option<i64>| or_none(count.map(|count| number(count as u64)));
    let troubles = match it.troubles.is_empty() {
        true => "all is well".into(),
        false => it.troubles.join(", "),
    };
    [
        it.namespace,
        it.name,
        count(it.backlog),
        count(it.dead_letters),
        count(it.held),
        troubles,
    ]
}
