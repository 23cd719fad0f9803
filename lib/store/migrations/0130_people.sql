-- `person` is a name that OIDC or Kubernetes has proved.
ALTER TABLE replay ADD person text;

-- A person's pass works until `renew_by`, which moves on for as long as Kubernetes vouches for them.
ALTER TABLE console_pass ADD person text, ADD permissions text[] NOT NULL DEFAULT '{}', ADD renew_by timestamptz;
