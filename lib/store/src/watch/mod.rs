//! Notifications, and the history behind the charts.
