mod autoscaling;
mod delivery;
mod lifecycle;
mod objects;
mod status;
mod tenancy;
