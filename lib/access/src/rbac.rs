//! Asking Kubernetes what someone may do. Nothing is cached, so a change of a binding counts at once.

use crate::{Permission, Permissions, summary};
use futures::{StreamExt, TryStreamExt, future::try_join_all, stream};
use hookline_crds::{PipelineSummary, User, WebhookPipeline};
use k8s_openapi::api::authorization::v1::{
    LocalSubjectAccessReview, ResourceAttributes, SubjectAccessReviewSpec,
};
use kube::api::{ApiResource, DynamicObject};
use kube::{Api, Client};

const REVIEWS_AT_ONCE: usize = 16;

#[derive(Clone)]
pub struct Rbac {
    pub client: Client,
    /// The installation's. Empty means all.
    pub namespaces: Vec<String>,
}

impl Rbac {
    pub async fn permissions(
        &self,
        user: &User,
        namespace: &str,
        pipeline: &str,
    ) -> kube::Result<Permissions> {
        if !self.namespaces.is_empty() && !self.namespaces.iter().any(|it| it == namespace) {
            return Ok(Permissions::new());
        }
        let reviews = Permission::ALL.map(|it| self.allows(user, namespace, pipeline, it));
        let answers = Permission::ALL
            .into_iter()
            .zip(try_join_all(reviews).await?);
        let allowed = answers.filter(|(_, is_allowed)| *is_allowed);
        Ok(allowed.map(|(permission, _)| permission).collect())
    }

    /// The pipelines that `user` may inspect.
    pub async fn visible_pipelines(&self, user: &User) -> kube::Result<Vec<PipelineSummary>> {
        let reviews = stream::iter(self.all_pipelines().await?).map(|it| self.if_visible(user, it));
        let reviewed: Vec<_> = reviews.buffered(REVIEWS_AT_ONCE).try_collect().await?;
        Ok(reviewed.into_iter().flatten().collect())
    }

    /// By namespace and name.
    pub async fn all_pipelines(&self) -> kube::Result<Vec<PipelineSummary>> {
        // Untyped, so that one invalid spec does not hide the others.
        let kind = ApiResource::erase::<WebhookPipeline>(&());
        let mut apis: Vec<Api<DynamicObject>> = Vec::new();
        for namespace in &self.namespaces {
            apis.push(Api::namespaced_with(self.client.clone(), namespace, &kind));
        }
        if apis.is_empty() {
            apis.push(Api::all_with(self.client.clone(), &kind));
        }
        let mut pipelines = Vec::new();
        for api in apis {
            let objects = api.list(&<_>::default()).await?;
            pipelines.extend(objects.items.iter().map(summary::of));
        }
        pipelines.sort_by(|a, b| (&a.namespace, &a.name).cmp(&(&b.namespace, &b.name)));
        Ok(pipelines)
    }

    async fn if_visible(
        &self,
        user: &User,
        pipeline: PipelineSummary,
    ) -> kube::Result<Option<PipelineSummary>> {
        let (namespace, name) = (&pipeline.namespace, &pipeline.name);
        let is_visible = self.allows(user, namespace, name, Permission::Inspect);
        Ok(is_visible.await?.then_some(pipeline))
    }

    async fn allows(
        &self,
        user: &User,
        namespace: &str,
        pipeline: &str,
        permission: Permission,
    ) -> kube::Result<bool> {
        let action = ResourceAttributes {
            group: Some("hookline.dev".into()),
            resource: Some("webhookpipelines".into()),
            namespace: Some(namespace.into()),
            name: Some(pipeline.into()),
            verb: Some(permission.verb().into()),
            ..Default::default()
        };
        let review = LocalSubjectAccessReview {
            spec: SubjectAccessReviewSpec {
                user: Some(user.username.clone()),
                uid: Some(user.uid.clone()),
                groups: Some(user.groups.clone()),
                extra: Some(user.extra.clone()),
                resource_attributes: Some(action),
                ..Default::default()
            },
            ..Default::default()
        };
        let reviews = Api::<LocalSubjectAccessReview>::namespaced(self.client.clone(), namespace);
        let answer = reviews.create(&<_>::default(), &review).await?;
        Ok(answer.status.is_some_and(|status| status.allowed))
    }
}
