mod autoscaling;
mod command_line;
mod delivery;
mod lifecycle;
mod objects;
mod status;
mod tenancy;
