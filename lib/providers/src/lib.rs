//! How each provider signs and identifies its webhooks.
